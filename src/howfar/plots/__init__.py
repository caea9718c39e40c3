"""Figures from plain arrays. Each function returns a Matplotlib figure, and none touches pyplot's state."""
