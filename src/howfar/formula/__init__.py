"""From a NumPy function of two rows to a program that a kernel can be made from.

trace.py runs the function on the symbols of symbol.py and functions.py, which gives the graph of graph.py. program.py
splits that into row work and pair work. accuracy.py has the building blocks that keep formulas accurate.

The rest derive things from a graph, so that no metric is written twice: its form with gaps (missing.py), on flags
(counts.py) and on sparse rows (sparse_program.py); and what a search may rely on (facts.py, symmetry.py, bounds.py).
"""
