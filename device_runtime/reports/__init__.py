"""All that a person reads: wording, pages and tables."""
