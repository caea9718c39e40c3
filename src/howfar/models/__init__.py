"""What people compute distances for: segments, outliers, predictions and recommendations."""
