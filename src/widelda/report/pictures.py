"""Still pictures: Matplotlib plots as SVG with real text, for a page and for a paper."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

# The widths of one column and of two in most journals, 89 mm and 183 mm, in inches.
COLUMN, TWO_COLUMNS = 3.5, 7.2
_LOOK = {
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": 7.5,
    "axes.edgecolor": "#767676",
    "xtick.color": "#444444",
    "ytick.color": "#444444",
    "svg.fonttype": "none",  # the viewer draws the text, in any script
    "svg.hashsalt": "widelda",
}


@dataclass(frozen=True)
class Picture:
    """An SVG file's bytes, and what it shows."""

    svg: bytes
    description: str
    is_wide: bool

    @property
    def source(self) -> str:
        """A data address. In an image element, an SVG's text cannot act."""
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


def picture(
    description: str,
    draw: Callable[[Any], object],
    width: float = COLUMN,
    height: float = 2.6,
    rows: int = 1,
) -> Picture:
    """What `draw` puts on the axes that it is given (an array of them, if `rows` > 1)."""
    file = io.BytesIO()
    with matplotlib.style.context(["default", _LOOK]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((width, height), layout="constrained")
        draw(figure.subplots(rows))
        figure.savefig(file, format="svg", dpi=300, metadata={"Date": None, "Creator": None})
    return Picture(file.getvalue(), description, width > COLUMN)
