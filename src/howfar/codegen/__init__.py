"""From a program to machine code.

builder.py is the small language that everything here is written in, jit.py compiles it, and target.py says what the
CPU can do. evaluate.py turns a graph into instructions, with elementary.py for exp, log and their kin. The kernels are
in packing.py (row work), tiles.py (many pairs), pairs.py (row i with row i) and lists.py (keeping and sorting hits).
"""
