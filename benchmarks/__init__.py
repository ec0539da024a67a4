"""Latency and memory: the engine behind `smearkit bench`, and the study."""
