"""Renders a template into one HTML file that needs nothing else."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from skinlab.files import write_text
from skinlab.preprocessing import decode
from skinlab.preprocessing.pixels import Rgb, reduce_to
from skinlab.reports.findings import interval
from skinlab.reports.plots import as_vector
from skinlab.reports.tables import rate

_THUMBNAIL_SIDE = 256


def _data_uri(picture: Figure | bytes | Rgb | str) -> str:
    """Of a figure or its SVG, of pixels, or of the path of an image."""
    if isinstance(picture, Figure | bytes):
        kind, data = "svg+xml", as_vector(picture, "svg") if isinstance(picture, Figure) else picture
    else:
        rgb = decode(picture, 1, _THUMBNAIL_SIDE) if isinstance(picture, str) else picture
        buffer = io.BytesIO()
        Image.fromarray(reduce_to(rgb, _THUMBNAIL_SIDE)).save(buffer, "JPEG", quality=85)
        kind, data = "jpeg", buffer.getvalue()
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def write_page(path: Path, template: str, **content: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skinlab.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"data_uri": _data_uri, "rate": rate, "interval": interval}
    write_text(path, environment.get_template(template).render(content))
