"""Jobs that are too large for one call of the engine, because the rows or the result outgrow memory or one machine.

The matrix is cut into tiles: a strip of queries against a block of references. The engine runs each tile, on this
machine or on a Dask worker, and the tiles' results are merged. A pair has the same bits in any tile and ties go to the
earlier row, so neither the cut nor the order of merging shows in the result.
"""
