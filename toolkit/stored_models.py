"""A run's file for one head: the trained model and its check sample, in MessagePack.

Our own classes are stored by the names of their fields, so they may move or gain fields with
defaults. Only scikit-learn's estimators are pickled, since they have no other stored form.
"""

import io
import zlib
from types import SimpleNamespace
from typing import Any

import joblib
import msgspec
import numpy as np
from joblib.numpy_pickle import NumpyUnpickler
from sklearn.base import BaseEstimator

from export.bundling import CheckSample, TrainedModel

_ARRAY, _ESTIMATOR = 1, 2
_OUR_PACKAGES = ("device_runtime", "export", "toolkit")


def encode_model(model: TrainedModel, sample: CheckSample) -> bytes:
    return msgspec.msgpack.encode((model, sample), enc_hook=_encode_foreign)


def decode_model(content: bytes) -> tuple[TrainedModel, CheckSample]:
    return msgspec.msgpack.decode(
        content, type=tuple[TrainedModel, CheckSample], ext_hook=_decode_foreign
    )


def migrate_version_1(content: bytes) -> bytes:
    """What `encode_model` would give, from a version 1 run's `.joblib` file."""
    file = io.BytesIO(zlib.decompress(content))
    model, sample, selected = _Version1Unpickler("", file, ensure_native_byte_order=True).load()
    if selected is not None:
        model.provenance["selected_features"] = selected.tolist()
    return encode_model(model, sample)


class _Version1Unpickler(NumpyUnpickler):
    """Version 1 pickled our classes, under module paths that are gone. Only their fields matter."""

    def find_class(self, module: str, name: str) -> Any:
        ours = module.partition(".")[0] in _OUR_PACKAGES
        return SimpleNamespace if ours else super().find_class(module, name)


def _encode_foreign(value: object) -> object:
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if isinstance(value, np.generic):
        return value.item()
    file = io.BytesIO()
    if isinstance(value, np.ndarray):
        np.save(file, value, allow_pickle=False)
        return msgspec.msgpack.Ext(_ARRAY, file.getvalue())
    if isinstance(value, BaseEstimator):
        joblib.dump(value, file, compress=3)
        return msgspec.msgpack.Ext(_ESTIMATOR, file.getvalue())
    raise NotImplementedError(f"a run cannot store a {type(value).__name__}")


def _decode_foreign(code: int, content: memoryview) -> object:
    file = io.BytesIO(content)
    return np.load(file, allow_pickle=False) if code == _ARRAY else joblib.load(file)
