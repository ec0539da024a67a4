"""Remakes the measured tables and plots of the docs: `python -m toolkit.study --help`."""
