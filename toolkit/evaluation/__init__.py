"""Measure a model on labelled cells and fields, and report the figures."""
