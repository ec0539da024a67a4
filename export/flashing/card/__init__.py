"""Files that are copied to the card, and run on the Pi with nothing but its own Python."""
