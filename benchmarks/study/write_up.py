"""From the study's measurements to its page and plot."""

from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from device_runtime.system.files import write_atomically
from toolkit.plots import png

EXTRACTORS = {
    "vgg16-float32.keras": "VGG16+GAP, Keras float32",
    "vgg16-float32.tflite": "VGG16+GAP, TFLite float32",
    "vgg16-float16.tflite": "VGG16+GAP, TFLite float16",
    "vgg16-int8.tflite": "VGG16+GAP, TFLite int8",
    "vgg16-float32.onnx": "VGG16+GAP, ONNX Runtime float32",
    "vgg16-int8.onnx": "VGG16+GAP, ONNX Runtime int8",
    "nlm-shape-float32.tflite": "NLM Malaria Screener's shape, TFLite float32",
    "first-look.tflite": "The field bundle's first look, TFLite int8",
    "close-look.tflite": "The field bundle's close look, TFLite int8",
}
BUNDLES = {
    "field.zip": "field",
    "paper-logistic.zip": "paper, logistic",
    "pruned-logistic.zip": "paper, logistic, pruned to 64",
    "paper-svm.zip": "paper, SVM",
    "pruned-svm.zip": "paper, SVM, pruned to 64",
}
HEADS = ("logistic.logit_sum", "boosting.logit_sum", "forest.vote_mean", "svm.svm", "knn.knn")
# A Pi's core, and a published time in seconds for an int8 network on all its cores.
PUBLISHED = {
    "Pi 3B+": ("cortex-a53", "mobilenet", 0.046),
    "Pi 4": ("cortex-a72", "mobilenet", 0.024),
    "Pi 5": ("cortex-a76", "vgg16", 0.107),
}
_SLIDE_CELLS = 5000


def _targets(m: dict[str, Any]) -> list[tuple[str, float, str, float]]:
    """What is compared, its value, and the bound that the value should keep."""

    def ratio(slow: str, fast: str, key: str = "seconds") -> float:
        return float(m[slow][key] / m[fast][key])

    field, paper = "model[field.zip]", "model[paper-logistic.zip]"
    many, few, day = "process[iml-200]", "process[iml-20]", m["long_day"]
    searches = [name for name in m if name.startswith("search[1000-")]
    return [
        ("Per cell: the paper's int8 bundle over the field bundle", ratio(paper, field), "≥", 300),
        (
            "Per cell: NLM's shape over the field bundle",
            ratio("model[nlm-shape-float32.tflite]", field),
            "≥",
            4,
        ),
        (
            "An NIH field over Pillow's decode",
            ratio("field[screen-nih-4]", "field[decode-nih-4]"),
            "≤",
            4,
        ),
        (
            "An IML field over Pillow's decode",
            ratio("field[screen-iml-10]", "field[decode-iml-10]"),
            "≤",
            15,
        ),
        ("A slide on one thread over two", ratio("slide[1]", "slide[2]"), "≥", 1.6),
        (
            "Peak MB of `screen` on 16 NIH fields, four threads",
            m["process[nih-16]"]["peak_mb"],
            "≤",
            200,
        ),
        ("Peak MB of the station on the NIH fields", m["large_fields"]["peak_mb"], "≤", 250),
        ("200 fields over 20: time", ratio(many, few), "≤", 11),
        ("200 fields over 20: memory", ratio(many, few, "peak_mb"), "≤", 1.2),
        (
            "Start to first result over the bare imports",
            ratio("process[chula-1]", "imports"),
            "≤",
            2.5,
        ),
        (
            "Per cell: Keras float32 over the paper's int8 bundle",
            ratio("model[vgg16-float32.keras]", paper),
            "≥",
            3,
        ),
        (
            "Per cell: ONNX Runtime int8 over the paper's int8 bundle",
            ratio("model[vgg16-int8.onnx]", paper),
            "≥",
            1,
        ),
        (
            "The station's memory after 1,000 fields over after 100",
            day["mb_after_1000"] / day["mb_after_100"],
            "≤",
            1.1,
        ),
        (
            "List or search, 10,000 slides over 1,000: the worst of five",
            max(ratio(s.replace("[1000-", "[10000-"), s) for s in searches),
            "≤",
            2,
        ),
    ]


def _estimates(arm: dict[str, dict[str, float]]) -> dict[str, tuple[float, float, float]]:
    """For each Pi: seconds per field on one core and per slide on four, and the paper's minutes."""
    estimates = {}
    for pi, (cpu, network, seconds) in PUBLISHED.items():
        counts = arm[cpu]
        per_second = counts[network] / seconds
        field = counts["field"] / per_second
        paper = _SLIDE_CELLS * counts["vgg16"] / per_second / 60
        estimates[pi] = (4 * field, field * _SLIDE_CELLS / counts["cells"], paper)
    return estimates


def _plot(measured: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(7.5, 3.4))
    axes = figure.subplots()
    shown = {
        name: label
        for name, label in (BUNDLES | EXTRACTORS).items()
        if name in measured["accuracy"]
    }
    for (name, label), marker in zip(shown.items(), "*osD^v<>P", strict=True):
        latency = 1000 * measured[f"model[{name}]"]["seconds"]
        axes.scatter(latency, 100 * measured["accuracy"][name], 70, marker=marker, label=label)
    axes.set(
        xscale="log",
        xlabel="Milliseconds per cell, one thread",
        ylabel="Accuracy on NIH test cells, %",
    )
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def write_up(measured: dict[str, Any], docs: Path) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("benchmarks.study"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["figure"] = lambda value: (
        f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    )
    page = environment.get_template("study.md.jinja").render(
        m=measured,
        extractors=EXTRACTORS,
        bundles=BUNDLES,
        heads=HEADS,
        targets=_targets(measured),
        estimates=_estimates(measured["arm"]),
    )
    write_atomically(docs / "study.md", page.encode())
    write_atomically(docs / "images/accuracy-latency.png", png(_plot(measured)))
