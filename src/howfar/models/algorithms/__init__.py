"""Clustering and density on a tile source, so under any metric and for any kind of data, without a full matrix."""
