"""Remakes the measured tables and plots of the docs: `python -m benchmarks.study --help`."""
