"""The ways to make an extractor and its head."""
