"""Time howfar against the fastest peer of each workload, and check every answer."""

import argparse
import importlib
import os
import re
from pathlib import Path

# Each module has `groups()`, which yields harness.Group.
SUITES = (
    "matrices",
    "search",
    "small",
    "sweep",
    "processes",
    "families",
    "kinds",
    "sweep_kinds",
    "tables",
    "sweep_tables",
    "diagnosis",
    "models",
    "estimators",
    "sweep_models",
    "scale",
)


def choose_best_blas_kernel() -> None:
    """OpenBLAS may be preset to an old kernel, and falls back to a slow one on CPUs that it does not know."""
    from llvmlite import binding as llvm

    features = llvm.get_host_cpu_features()
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    if features.get("avx2"):
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if features.get("avx512f") else "Haswell"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of: {', '.join(SUITES)} (default: all)")
    parser.add_argument("--only", default="", help="run the workloads whose names match this regular expression")
    parser.add_argument("--data", type=Path, help="a folder with real files, such as ggplot2's diamonds.csv")
    arguments = parser.parse_args()
    choose_best_blas_kernel()  # before NumPy is imported

    from benchmarks import harness

    harness.DATA = arguments.data
    modules = [importlib.import_module(f"benchmarks.{suite}") for suite in arguments.suites or SUITES]
    harness.describe_machine()
    met = [harness.run(group, re.compile(arguments.only)) for module in modules for group in module.groups()]
    print(f"\n{sum(met)} of {len(met)} groups met their targets." if not arguments.only else "")


if __name__ == "__main__":
    main()
