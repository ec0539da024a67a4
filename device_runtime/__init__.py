"""All that runs on the Pi: pictures, cells, bundles, slide statistics and the station."""
