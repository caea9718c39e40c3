"""The catalogue: one file for each family, and one formula for each metric."""

from howfar.metrics import angular, continuous

__all__ = ["angular", "continuous"]
