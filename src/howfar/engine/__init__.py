"""Runs any metric into any reduction.

A Recipe (recipe.py) is a metric with its parameters. With two sets of Rows (rows.py) it makes a TileSource (source.py),
which can compute any block of the distance matrix: dense.py does so with generated kernels, and pair_by_pair.py by
calling a Python function. The reductions (matrix.py, nearest.py, radius.py) cut the matrix into blocks (schedule.py)
and keep what they need of each. Sources and reductions know each other only through TileSource.
"""
