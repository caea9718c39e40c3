"""The catalogue: one file for each family, and one formula for each metric.

Every module here is imported, so a metric exists as soon as its file registers it.
"""

import importlib
import os

for _file in sorted(os.listdir(__path__[0])):
    if _file.endswith(".py") and not _file.startswith("_"):
        importlib.import_module(f"{__name__}.{_file.removesuffix('.py')}")
