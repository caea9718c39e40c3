"""Reading and writing files. Nothing here decides what a column means."""
