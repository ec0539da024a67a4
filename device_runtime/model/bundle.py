"""Load a bundle: one zip with a manifest, a cell finder, an extractor, a head and a self-test."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from device_runtime.counting.rates import ErrorRates
from device_runtime.errors import BundleError
from device_runtime.model.finder import CellFinder
from device_runtime.model.head import load_head
from device_runtime.model.network import RUNTIME, Network
from device_runtime.model.preprocessing import METHODS, Preprocessing
from device_runtime.model.scoring import FirstLook, Scorer

FORMAT_VERSION = 1
DEFAULT_BUNDLE = Path(__file__).parent / "field-bundle.zip"
MAX_UNPACKED_BYTES = 256_000_000
MANIFEST, SEAL = "manifest.json", "manifest.sha256"
FINDER, EXTRACTOR, SELF_TEST = "finder.tflite", "extractor.tflite", "self_test.npz"
FIRST_LOOK = "first_look/"
"""The folder of a first look's own extractor, head and self-test."""
# Without XNNPACK, tflite-runtime rounds int8 differently, and its features move by a few steps.
SELF_TEST_TOLERANCE = 0.02 if RUNTIME == "ai_edge_litert" else 0.25


@dataclass(frozen=True)
class Bundle:
    """A verified bundle. `identity` is the SHA-256 of its manifest, which covers every member."""

    identity: str
    manifest: dict[str, Any]
    finder: CellFinder
    scorer: Scorer
    threshold: float
    rates: ErrorRates

    @property
    def name(self) -> str:
        return f"{self.manifest['recipe']}-{self.identity[:12]}"


def load_bundle(path: Path | None = None) -> Bundle:
    """Load, verify and self-test a bundle; by default the one shipped. Raises `BundleError`."""
    path = path or DEFAULT_BUNDLE
    try:
        with path.open("rb") as file:
            return open_bundle(file)
    except OSError as error:
        raise BundleError(f"{path}: {error.strerror}") from error
    except BundleError as error:
        raise BundleError(f"{path}: {error}") from error


def open_bundle(file: io.BufferedIOBase) -> Bundle:
    try:
        manifest, identity, members = _read_verified(file)
        scorer = _tested_scorer(manifest, members)
        rates = ErrorRates.from_json(manifest["rates"])
        threshold = float(manifest["threshold"])
        if not 0 < threshold < 1:
            raise BundleError(f"its threshold, {threshold}, is not between 0 and 1")
        if first := manifest.get("first_look"):
            look = FirstLook(
                _tested_scorer(first, members, FIRST_LOOK), float(first["clears_below"])
            )
            if not 0 < look.clears_below < threshold:
                raise BundleError("its first look clears cells that reach its threshold")
            scorer = replace(scorer, first_look=look)
        bundle = Bundle(identity, manifest, CellFinder(members[FINDER]), scorer, threshold, rates)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError) as error:
        raise BundleError("the bundle is truncated or damaged; copy it again") from error
    except (
        *(LookupError, TypeError, ValueError, AttributeError, NameError),
        *(SyntaxError, RuntimeError, MemoryError),
    ) as error:
        raise BundleError(f"not a valid bundle ({type(error).__name__}: {error})") from error
    return bundle


def _read_verified(file: io.BufferedIOBase) -> tuple[dict[str, Any], str, dict[str, bytes]]:
    with zipfile.ZipFile(file) as archive:
        _check_size(archive)
        if MANIFEST not in archive.namelist():
            raise BundleError(f"not a bundle: it has no {MANIFEST}")
        members = {name: archive.read(name) for name in archive.namelist()}
    text = members.pop(MANIFEST)
    manifest = json.loads(text)
    if manifest["format_version"] > FORMAT_VERSION:
        raise BundleError(
            f"the bundle has a newer format (version {manifest['format_version']}) than this "
            f"smearkit reads ({FORMAT_VERSION}); update smearkit"
        )
    identity = hashlib.sha256(text).hexdigest()
    actual = {name: hashlib.sha256(members[name]).hexdigest() for name in members.keys() - {SEAL}}
    expected = manifest["sha256"]
    for name in sorted(actual.keys() | expected.keys()):
        if actual.get(name) != expected.get(name):
            raise BundleError(f"the bundle was altered: {name} does not match its checksum")
    for name in actual:
        if name.endswith(".npz"):
            with zipfile.ZipFile(io.BytesIO(members[name])) as arrays:
                _check_size(arrays)
    if members.get(SEAL, b"").decode().strip() != identity:
        raise BundleError(f"the bundle was altered: {MANIFEST} does not match its checksum")
    return manifest, identity, members


def _check_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise BundleError(f"the bundle unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB")


def _tested_scorer(entry: dict[str, Any], members: dict[str, bytes], folder: str = "") -> Scorer:
    method = entry["preprocessing"]["method"]
    if method not in METHODS:
        raise BundleError(f"its preprocessing, {method!r}, is unknown")
    extractor = Network(members[folder + EXTRACTOR])
    head = load_head(entry["head"]["kind"], members[folder + entry["head"]["file"]])
    scorer = Scorer(Preprocessing(method, extractor.input_shape[0]), extractor, head)
    with np.load(io.BytesIO(members[folder + SELF_TEST]), allow_pickle=False) as stored:
        error = np.abs(scorer(list(stored["cells"])) - stored["scores"]).max()
    if not error <= SELF_TEST_TOLERANCE:
        raise BundleError(f"the bundle failed its self-test: a known score is off by {error:.3f}")
    return scorer
