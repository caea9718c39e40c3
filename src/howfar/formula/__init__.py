"""From a NumPy function of two rows to a program that a kernel can be made from.

symbol.py and functions.py trace the function into the graph of graph.py. missing.py rewrites a graph to skip gaps.
program.py splits it into row work and pair work. accuracy.py has the building blocks that keep formulas accurate.
"""
