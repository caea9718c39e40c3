"""The instruction sets that kernels are made for, and the tile that suits each."""

import platform
from functools import cache
from typing import NamedTuple

import numpy as np
from llvmlite import binding as llvm

from howfar.errors import InputError


class Target(NamedTuple):
    name: str
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    tile_rows: int
    tile_vectors: int
    has_fma: bool
    has_vnni: bool = False

    def lanes(self, dtype: np.dtype[np.floating]) -> int:
        """Return the rows in a panel. A tile's rows come from one panel, so there are at least that many."""
        return max(self.vector_bytes // dtype.itemsize, self.tile_rows)


# Each tile's accumulators, one column of references and a few temporaries fit the registers: 32, 16 and 32 of them.
_TILES = {"avx512": (64, 8, 2), "avx2": (32, 4, 2), "neon": (32, 4, 2), "generic": (16, 4, 2)}
_NEEDS = {"avx512": ("avx512f", "avx512dq", "avx512vl", "avx512bw"), "avx2": ("avx2", "fma")}


@cache
def target(name: str | None = None) -> Target:
    """Return a target that this CPU can run: the named one, or the best."""
    triple, cpu = llvm.get_process_triple(), llvm.get_host_cpu_name()
    if platform.machine().lower() in ("arm64", "aarch64"):
        runnable = {"neon": ("generic", "+neon")}
    elif platform.machine().lower() in ("x86_64", "amd64"):
        features = llvm.get_host_cpu_features()
        # A narrower target leaves the newer instructions out, so that it is the code that an older CPU would get.
        runnable = {key: ("x86-64-v3", "") for key, needs in _NEEDS.items() if all(map(features.get, needs))}
        runnable |= dict.fromkeys(list(runnable)[:1], (cpu, features.flatten()))
        runnable["generic"] = ("x86-64", "")
    else:
        runnable = {"generic": ("", "")}
    name = name or next(iter(runnable))
    if name not in runnable:
        raise InputError(f"This CPU cannot run instructions={name!r}. Choose from {', '.join(map(repr, runnable))}.")
    has_vnni = ("+avx512vnni" if name == "avx512" else "+avxvnni") in runnable[name][1].split(",")
    return Target(name, triple, *runnable[name], *_TILES[name], has_fma=name != "generic", has_vnni=has_vnni)


def foreign_neon() -> Target:
    """Return the NEON target as another CPU can compile it, though not run it."""
    return Target("neon", "aarch64-unknown-linux-gnu", "generic", "+neon", *_TILES["neon"], has_fma=True)
