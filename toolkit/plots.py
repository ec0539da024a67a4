"""Matplotlib figures as pictures for a self-contained page."""

import io

from matplotlib.figure import Figure

from device_runtime.reports.pages import data_uri


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110, bbox_inches="tight")
    return file.getvalue()


def png_uri(figure: Figure) -> str:
    return data_uri(png(figure), "image/png")
