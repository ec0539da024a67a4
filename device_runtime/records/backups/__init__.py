"""The backup: its layout, writing one even from damaged records, and reading every version."""
