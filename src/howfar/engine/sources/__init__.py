"""Tile sources for the kinds of data that are not dense numbers. Each is imported when its kind is first met."""
