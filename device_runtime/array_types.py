"""Names for the array types that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# OpenCV's stubs return a union of dtypes, so shapes and dtypes are stated in docstrings.
Array: TypeAlias = NDArray[Any]
