"""Fetch NIH's 27,558 labelled cells. Courtesy of the U.S. National Library of Medicine."""

from pathlib import Path

import pooch

from device_runtime.errors import SmearkitError
from device_runtime.system.files import cache_dir

URL = "https://data.lhncbc.nlm.nih.gov/public/Malaria/cell_images.zip"
SHA256 = "0a949556b2414159b5100192609805376654c4266d8d187be9b1922fad43c668"


def fetch_nih_cells(url: str = URL, sha256: str = SHA256) -> Path:
    """The zip in the user's cache, downloaded unless a copy with that hash is there already."""
    try:
        return Path(
            pooch.retrieve(
                url, f"sha256:{sha256}", "cell_images.zip", cache_dir(), progressbar=True
            )
        )
    except ValueError as error:
        raise SmearkitError(
            f"{url}: the download does not match its checksum; try again"
        ) from error
    except OSError as error:
        raise SmearkitError(
            f"{url}: could not be downloaded ({type(error).__name__}). If this machine is offline, "
            "fetch the zip elsewhere and name it with --data"
        ) from error
