"""Labelled cells and fields, and their division into training, validation and test."""
