"""The page that holds the results."""
