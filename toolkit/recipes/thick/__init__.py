"""The thick-film model: a scout, a finder, and a close look with its head."""
