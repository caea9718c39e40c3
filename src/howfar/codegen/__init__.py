"""From a program to machine code.

builder.py is the small language that everything here is written in, jit.py compiles it, and target.py says what the
CPU can do. evaluate.py turns a graph into instructions, with elementary.py for exp, log and their kin, and
marks.py for skipping gaps. The kernels:
    dense rows     packing.py (row work), pairs.py (row i with row i), tiles.py (matrices), search.py
    shortcuts      trees.py, screens.py, opening.py
    statistics     moments.py
    other data     sparse_*.py, series*.py
    any metric     lists.py and sorting.py keep hits; the other files each serve one reduction or model
"""
