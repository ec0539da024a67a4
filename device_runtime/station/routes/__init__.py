"""The station's pages and JSON interface, one module for each screen."""
