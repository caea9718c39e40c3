"""Similarities."""

from howfar.api.conversions import to_distance, to_similarity

__all__ = ["to_distance", "to_similarity"]
