"""Each reason of rejection in words that say what to do."""

from device_runtime.errors import RejectionError
from device_runtime.rejections import Reason, Rejection

_WORDS = {
    Reason.UNREADABLE: "cannot be read: {cause}",
    Reason.NOT_A_PICTURE: (
        "not a JPEG, PNG, TIFF, HEIC, AVIF, BMP or WebP picture; save it as one of these"
    ),
    Reason.TRUNCATED: "the file is truncated or damaged; copy or capture it again",
    Reason.TOO_MANY_PIXELS: "the picture is over the limit of {limit} megapixels; save it smaller",
    Reason.TOO_MANY_PAGES: "the file is over the limit of {limit} pages; save it in parts",
    Reason.TOO_MANY_PIXELS_IN_PAGES: (
        "its pages together are over the limit of {limit} megapixels; save it in parts"
    ),
    Reason.SEVERAL_FIELDS: "the file holds {count} fields where one is needed; save each by itself",
    Reason.UNKNOWN_CHANNELS: "its channels are not red, green and blue; export it as RGB",
    Reason.UNKNOWN_LAYOUT: "its planes are not stored one to a page; export it as a plain TIFF",
    Reason.OUT_OF_MEMORY: "too large for this computer's memory; save it smaller",
    Reason.FAILED: "smearkit failed on it ({cause}); please report this, with the picture",
    Reason.DAMAGED_PROFILE: "its CMYK colour profile is damaged; save it as RGB",
    Reason.GREY: "the picture is grey; parasites are told by their stain, so capture in colour",
    Reason.CELL_TOO_SMALL: "under {needed} pixels across, too small to show a parasite",
    Reason.CELL_BLANK: "the picture is blank",
    Reason.CELL_TOO_LARGE: "too large for a single cell; whole fields go to `smearkit screen`",
    Reason.TOO_DARK: "too dark: turn the lamp up or open the condenser",
    Reason.BLANK: "blank: move to the stained part of the film, and focus",
    Reason.OVEREXPOSED: "overexposed: turn the lamp down or shorten the exposure",
    Reason.OVEREXPOSED_OR_BLANK: "overexposed or blank: turn the lamp down and find the film",
    Reason.BLURRED: "blurred: focus, hold the stage still, and capture again",
    Reason.CELLS_TOO_SMALL: (
        "cells too small to show a ring ({diameter} pixels across, {needed} needed): "
        "use the 100× objective or a higher resolution"
    ),
    Reason.VIEW_TOO_WIDE: "over {limit} cells across: use a higher magnification",
    Reason.OVERCROWDED: "overcrowded: move towards the thin end of the film",
    Reason.NO_SMEAR: (
        "no smear recognised, or badly blurred: focus on a part of a thin film where the red "
        "cells lie side by side"
    ),
    Reason.NO_SMEAR_COLOURS: "no smear recognised: these are not the colours of a stained film",
    Reason.NO_SMEAR_LATTICE: (
        "no smear recognised: this is a regular pattern; put a film on the stage"
    ),
    Reason.SAME_PICTURE: "the same picture as {file}, so it is counted once",
    Reason.ALREADY_COUNTED: "already counted as field {field}: move the stage further",
    Reason.IN_WORDS: "{words}",
    Reason.GLASS_TOO_DARK: "the blank is too dark; turn the lamp up",
    Reason.GLASS_OVEREXPOSED: "the blank is overexposed; turn the lamp down",
    Reason.GLASS_SHOWS_CELLS: "the blank shows cells or dirt; move to clean, bare glass",
    Reason.GLASS_UNEVEN: "the light is too uneven; centre the lamp and the condenser",
}


def word_rejection(rejection: Rejection) -> str:
    return _WORDS[rejection.reason].format_map(rejection.figures)


def word_error(error: Exception) -> str:
    """The line to show a person for any error."""
    return word_rejection(error.rejection) if isinstance(error, RejectionError) else str(error)
