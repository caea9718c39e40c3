"""From what callers pass to the engine's Rows. Nothing here scales, fills or drops a value."""
