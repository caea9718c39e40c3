"""Tile sources that stand in for a dense one during a search, and skip pairs that provably cannot be hits.

Every pair that is not skipped gets the ordinary arithmetic, so the result is brute force's to the bit. What applies is
read off the formula's graph, so users' formulas get the shortcuts too.
"""
