"""howfar against its peers. Run `make bench`, or `python -m benchmarks --help`."""
