"""A whole field that travels in a bundle, with what its reader found there at export."""

import io

import numpy as np

from device_runtime.array_types import Array
from device_runtime.errors import BundleError, FieldRejectedError
from device_runtime.imaging.files.pictures import read_picture
from device_runtime.imaging.illumination import lit_view
from device_runtime.imaging.previews import encode_jpeg
from device_runtime.model.reader import Circumstances, Reader

_HIGHEST = 8
# Another processor rounds int8 otherwise, which may move a doubtful cell either way.
_MORE_CELLS, _MEAN_ERROR = 0.1, 0.15


def field_test(reader: Reader, pixels: Array) -> bytes:
    jpeg, file = np.frombuffer(encode_jpeg(pixels, 92), np.uint8), io.BytesIO()
    counts, highest = _figures(reader, jpeg)
    np.savez(file, jpeg=jpeg, counts=counts, highest=highest)
    return file.getvalue()


def check_field(reader: Reader, member: bytes) -> None:
    """Raises `BundleError` unless the field still reads as it did."""
    with np.load(io.BytesIO(member), allow_pickle=False) as stored:
        counts, highest = _figures(reader, stored["jpeg"])
        same = np.abs(counts - stored["counts"]) <= 1 + _MORE_CELLS * stored["counts"]
        if not (same.all() and np.abs(highest - stored["highest"]).mean() <= _MEAN_ERROR):
            raise BundleError("the bundle failed its self-test: a known field reads otherwise")


def _figures(reader: Reader, jpeg: Array) -> tuple[Array, Array]:
    """How many cells measure its blood, and its highest scores. A rejected field has none."""
    try:
        found = reader.look(lit_view(read_picture(jpeg.tobytes()).pixels), Circumstances())
    except FieldRejectedError:
        return np.zeros(1), np.zeros(_HIGHEST)
    blood = found.white_view_boxes if found.by_white_cells else found.view_boxes
    return np.array([len(blood)]), np.sort(np.append(found.scores, np.zeros(_HIGHEST)))[-_HIGHEST:]
