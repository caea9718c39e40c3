"""Timing, checking and printing. A workload's calls alternate within one run, so noise falls on all alike."""

import math
import re
import time
import tracemalloc
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from threadpoolctl import threadpool_info

from howfar import config
from howfar.codegen.target import target

DATA: Path | None = None

ROUNDS = 7
# A peer this far behind the best after the first round cannot win, and is not timed again.
HOPELESS = 2.5
SECONDS_FOR_A_WORKLOAD = 8
# BLAS and OpenMP threads spin for a while after a call, and would slow whoever is timed next.
SETTLE_SECONDS = 0.15


@dataclass
class Workload:
    name: str
    ours: Callable
    peers: dict[str, Callable]
    check: Callable  # gets our result, and raises if it is wrong
    at_least: float = 0  # the target for the fastest peer's time over ours
    ideal_seconds: float | None = None  # the time at the CPU's ceiling
    peak_bytes: Callable | None = None  # where tracing NumPy's allocations would not see it


@dataclass
class Group:
    title: str
    workloads: Iterable[Workload]
    mean_at_least: float = 0


def describe_machine() -> None:
    print(f"CPU: {target().cpu} ({target().name}), {config.thread_count()} threads")
    for pool in threadpool_info():
        print(f"{pool['prefix']} {pool['version']}: {pool.get('architecture', '')} {pool['num_threads']} threads")


def seconds(call: Callable, repeats: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - started) / repeats


def best_times(calls: dict[str, Callable]) -> dict[str, float]:
    """Return each call's best time. The first of them is ours."""
    started, best = time.perf_counter(), {}
    for name, call in calls.items():
        best[name] = seconds(call)
        if best[name] < 0.5:  # the first call may have loaded something, or met another library's threads
            time.sleep(SETTLE_SECONDS if best[name] > 2e-4 else 0)
            best[name] = min(best[name], *(seconds(call) for _ in range(3 if best[name] < 0.1 else 1)))
    ours, *peers = calls
    leader = min(best[name] for name in peers)
    contenders = [ours, *(name for name in peers if best[name] <= max(HOPELESS * leader, 1e-3))]
    for done in range(ROUNDS):
        if done >= 1 and time.perf_counter() - started > SECONDS_FOR_A_WORKLOAD:
            break
        for name in contenders:
            if best[name] > 2e-4:
                time.sleep(SETTLE_SECONDS)
            for _ in range(3 if best[name] < 0.1 else 1):
                best[name] = min(best[name], seconds(calls[name], math.ceil(0.005 / best[name])))
    return best


def traced_peak(call: Callable) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def duration(value: float) -> str:
    unit, size = ("s", 1) if value >= 1 else ("ms", 1e-3) if value >= 1e-3 else ("us", 1e-6)
    return f"{value / size:.3g} {unit}"


def verdict(ratio: float, at_least: float) -> str:
    return "" if not at_least else f"{at_least:.3g}x" + ("" if ratio >= at_least else " MISSED")


def run(group: Group, only: re.Pattern) -> bool:
    """Print a group as a Markdown table, and return whether it met its targets."""
    ratios, met = [], True
    for workload in group.workloads:
        if not only.search(workload.name):
            continue
        if not ratios:
            print(f"\n### {group.title}\n")
            print("| Workload | howfar | Fastest peer | Its time | Ratio | Target | Peak memory | Of ceiling |")
            print("|---|--:|---|--:|--:|--:|--:|--:|")
        workload.check(workload.ours())
        times = best_times({"howfar": workload.ours, **workload.peers})
        ours = times.pop("howfar")
        peer = min(times, key=times.get)
        ratios.append(times[peer] / ours)
        met &= ratios[-1] >= workload.at_least
        peak = workload.peak_bytes() if workload.peak_bytes else traced_peak(workload.ours)
        cells = (
            workload.name,
            duration(ours),
            peer,
            duration(times[peer]),
            f"{ratios[-1]:.3g}x" if ratios[-1] < 1000 else f"{ratios[-1]:,.0f}x",
            verdict(ratios[-1], workload.at_least),
            f"{peak / 1e6:.0f} MB" if peak >= 1e6 else "",
            f"{workload.ideal_seconds / ours:.0%}" if workload.ideal_seconds else "",
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    if ratios and group.mean_at_least:
        mean = geometric_mean(ratios)
        met &= mean >= group.mean_at_least
        print(f"| **Geometric mean** | | | | **{mean:.3g}x** | {verdict(mean, group.mean_at_least)} | | |")
    return met
