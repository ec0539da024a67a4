"""The commands that run on a Pi. Each is imported only when it runs."""
