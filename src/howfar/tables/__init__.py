"""From a table as people keep it to distances between its rows.

A table is read and judged once, into a `Table` of parsed columns (sources, judge, ids, loading). Fitting then learns
statistics from its rows (features, preparation) and makes a `View`: the array that the engine sees, and the metric on
it (parts, vectors, raw). A `Space` is a table with a view, so refitting one never touches the file again.

Rows that do not fit in memory are a `ScannedTable` (opening, scanned/), which the same code fits and searches.
"""
