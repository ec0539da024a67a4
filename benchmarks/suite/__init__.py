"""The study's pytest-benchmark suite. `python -m toolkit.study` prepares its inputs and runs it."""
