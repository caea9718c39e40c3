"""Runs any metric into any reduction.

A Recipe (recipe.py) is a metric with its parameters. With two sets of Rows (rows.py, kinds.py), choose.py makes a
TileSource (source.py), which can compute any block of the distance matrix:
    dense.py          arrays of numbers, through generated kernels (compiled.py, panels.py)
    shortcuts/        stand-ins for it that skip pairs during a search
    sources/          bits, sparse rows, strings and series
    pair_by_pair.py   a Python function that cannot be compiled

The reductions (matrix.py, condensed.py, nearest.py, radius.py, sums.py, linking.py) cut the matrix into blocks
(blocks.py), run them on threads (schedule.py) and keep what they need of each. Sources and reductions know each other
only through TileSource.
"""
