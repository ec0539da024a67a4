"""Files, the machine, and threads."""
