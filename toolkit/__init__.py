"""Data sets, recipes, training, evaluation and the command line."""
