"""Put the station on the boot partition of a Raspberry Pi OS card."""
