"""From a trained run to the Pi: quantising, transpiling, bundling and flashing."""
