"""Ratios measured in one run. `make bench` runs them all, and `python -m benchmarks.NAME` one."""
