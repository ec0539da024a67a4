"""Drawn smears with known contents, for the demo, the tests and training. None is real."""
