"""The pytest-benchmark suite that `python -m benchmarks.study` prepares and runs."""
