"""All that a person reads: wording, pages and tables."""

__all__ = [
    "adapting",
    "agreement_wording",
    "fields",
    "languages",
    "pages",
    "register_wording",
    "rejections",
    "slide_page",
    "slide_wording",
    "spreadsheet",
    "statements",
    "thin_film",
    "track_record",
]
