"""The commands that need a laptop. Each is imported only when it runs."""
