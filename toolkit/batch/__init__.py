"""Screen a whole study of slide folders, and compare it with reference results."""
