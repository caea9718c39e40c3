"""k-means: Lloyd's steps from greedy k-means++ starts (Arthur and Vassilvitskii, 2007).

Evidence for segments takes hundreds of small fits, and scikit-learn spends most of each outside its arithmetic.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from howfar import config
from howfar.codegen import means as kernels
from howfar.codegen.means import PANEL
from howfar.codegen.target import target
from howfar.engine import schedule
from howfar.engine.collectors import Integers
from howfar.engine.sums import Doubles
from howfar.once import once

# A fit ends when the centres' squared moves add up to this share of a column's variance, as in scikit-learn.
_SETTLED, _MOST_STEPS = 1e-4, 300
# Rows are cut into parts without regard to the threads, so that sums are rounded alike under any number of them.
_TERMS_IN_A_PART, _MOST_PARTS, _ROWS_PER_CENTRE = 1 << 22, 64, 8


class Means(NamedTuple):
    """`labels` are the rows' nearest centres, and `squares` their squared distances to them."""

    centres: Doubles
    labels: Integers
    squares: Doubles


class Cloud:
    """Rows that are packed once for any number of fits. `on_sphere`, they and their centres have unit length."""

    def __init__(self, rows: Doubles, on_sphere: bool = False) -> None:
        self.rows, self._on_sphere, self._target = rows, on_sphere, target(config.current().instructions)
        whole, left = divmod(len(rows), PANEL)
        self._panels = np.zeros((whole + 1, rows.shape[1], PANEL))
        self._panels[:whole] = rows[: whole * PANEL].reshape(whole, PANEL, rows.shape[1]).transpose(0, 2, 1)
        self._panels[whole, :, :left] = rows[whole * PANEL :].T

    @once
    def variance(self) -> float:
        """The columns' mean variance."""
        return float(self._squares(self.rows.mean(axis=0)[None]).mean() / self.rows.shape[1])

    def k_means(self, k: int, starts: int, random: np.random.Generator) -> Means:
        """Return the best of several fits."""
        fits = (self.settled(self._first_centres(k, random)) for _ in range(starts))
        return min(fits, key=lambda fit: fit.squares.sum())

    def settled(self, centres: Doubles, most_steps: int = _MOST_STEPS) -> Means:
        """Carry on from some centres. With no steps, this only labels the rows."""
        centres, (count, width), k = np.array(centres, order="C"), self.rows.shape, len(centres)
        parts = self._parts(k)
        labels, squares = np.full(count + PANEL, k), np.empty(count + PANEL)
        totals = np.zeros((len(parts), k + 1, width + 1))
        assign, move = kernels.assign_kernel(self._target), kernels.move_kernel(self._target, self._on_sphere)

        def work(at: int) -> Iterator[float]:
            assign(self._panels, parts[at].start, parts[at].stop, centres, labels, squares, totals[at])
            yield 0

        def relabel() -> Doubles:
            if len(parts) > 1:
                schedule.run(range(len(parts)), work)
                return np.asarray(totals.sum(axis=0))
            assign(self._panels, 0, count, centres, labels, squares, totals)
            return np.asarray(totals[0])

        sums = relabel()
        for _ in range(most_steps):
            is_settled = move(sums, centres) <= _SETTLED * self.variance
            sums = relabel()
            if is_settled:
                # A centre that has lost all its rows starts again at the row that is worst served.
                (empty,), worst = np.nonzero(sums[:k, width] == 0), squares[:count].argmax()
                if not len(empty) or squares[worst] <= _SETTLED**5 * self.variance:
                    break
                centres[empty[0]] = self.rows[worst]
                sums = relabel()
        return Means(centres, labels[:count], squares[:count])

    def _parts(self, k: int) -> list[range]:
        count, width = self.rows.shape
        least = max(_TERMS_IN_A_PART / (k * width), count / _MOST_PARTS, _ROWS_PER_CENTRE * k)
        size = PANEL * math.ceil(least / PANEL)
        return [range(start, min(start + size, count)) for start in range(0, count, size)]

    def _squares(self, centres: Doubles) -> Doubles:
        out = np.empty((len(centres), len(self._panels) * PANEL))
        kernels.squares_kernel(self._target)(self._panels, np.ascontiguousarray(centres), out)
        return out[:, : len(self.rows)]

    def _first_centres(self, k: int, random: np.random.Generator) -> Doubles:
        """Draw a few rows by their squared distance from the centres so far, and keep the one that helps most."""
        chosen = [int(random.integers(len(self.rows)))]
        least = self._squares(self.rows[chosen])[0]
        for draws in random.random((k - 1, 2 + int(math.log(k)))):
            odds = least.cumsum()
            candidates = odds.searchsorted(draws * odds[-1])
            after = np.minimum(self._squares(self.rows[candidates]), least)
            best = after.sum(axis=1).argmin()
            least = after[best]
            chosen.append(candidates[best])
        return self.rows[chosen]
