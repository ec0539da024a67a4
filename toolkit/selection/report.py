"""The page of a comparison of selection methods."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from device_runtime.reports.pages import render_page
from toolkit.plots import png_uri
from toolkit.selection.comparison import METHODS
from toolkit.selection.texture import REGIONS, region_map

_MEASURES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "mean_error": "Mean error",
    "seconds": "Seconds to select",
}


def comparison_figure(sets: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(13, 2.9 * len(sets)), layout="constrained")
    grid = figure.subplots(len(sets), len(_MEASURES), squeeze=False)
    for panels, (name, result) in zip(grid, sets.items(), strict=True):
        for axes, (measure, title) in zip(panels, _MEASURES.items(), strict=True):
            for method, marker in zip(METHODS, "osD^x", strict=True):
                rows = [row for row in result["rows"] if row["method"] == method]
                counts = [row["k"] for row in rows]
                axes.plot(counts, [row[measure] for row in rows], marker=marker, label=method)
            if measure == "seconds":
                axes.set_yscale("symlog", linthresh=0.01)
            else:
                everything = next(row for row in result["rows"] if row["method"] == "all")
                axes.axhline(everything[measure], color="grey", linestyle=":", label="all features")
            axes.set(title=f"{title}: {name}", xscale="log", xlabel="Features kept")
            axes.set_xticks(counts, counts)
            axes.set_xticks([], minor=True)
    grid[0, 0].legend(fontsize=8)
    return figure


def region_figure(times_chosen: dict[int, list[int]]) -> Figure:
    """For each count, the share of the chosen texture features that each region gave."""
    side = 200
    regions = region_map(side)
    outside = np.hypot(*(np.indices(regions.shape) - side / 2)) > side / 2
    figure = Figure(figsize=(2.6 * len(times_chosen), 2.8), layout="constrained")
    panels = figure.subplots(1, len(times_chosen), squeeze=False)[0]
    for axes, (k, times) in zip(panels, sorted(times_chosen.items()), strict=True):
        shares = np.reshape(times, (REGIONS, -1)).sum(axis=1) / np.sum(times)
        axes.imshow(np.ma.array(shares[regions], mask=outside), cmap="Purples", vmin=0, vmax=0.3)
        for region, share in enumerate(shares):
            rows, columns = np.nonzero((regions == region) & ~outside)
            diagonal = np.abs(np.abs(rows - side / 2) - np.abs(columns - side / 2)) < 3
            where = columns[diagonal].mean(), rows[diagonal].mean()
            axes.text(*where, f"{100 * share:.0f}", ha="center", va="center", fontsize=8)
        axes.set_title(f"{k} features, % by region", fontsize=10)
        axes.set_axis_off()
    return figure


def comparison_page(study: dict[str, Any]) -> bytes:
    texture = study["sets"].get("texture")
    return render_page(
        "toolkit",
        "selection.html",
        study=study,
        curves=png_uri(comparison_figure(study["sets"])),
        regions=texture and png_uri(region_figure(texture["times_chosen"])),
    )
