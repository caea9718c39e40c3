"""The catalogue: one file for each family, and one formula for each metric.

Every module here is imported, so a metric exists as soon as its file registers it.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
