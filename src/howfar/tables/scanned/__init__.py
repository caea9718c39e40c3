"""Tables that are too large for memory, or that live on a cluster.

Columns are judged on a sample, by the same code as any table. A census of all the rows then looks for cells that the
sample did not foresee; their rows join the sample, and it is judged again until nothing changes. The result is a
`ScannedTable`, from which a space learns its statistics in passes, and which it encodes block by block for each search.
"""
