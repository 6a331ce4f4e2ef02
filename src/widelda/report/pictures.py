"""Still pictures: Matplotlib plots as SVG with real text, for a page and for a paper."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import matplotlib.style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

# The widths of one column and of two in most journals, 89 mm and 183 mm, in inches.
COLUMN, TWO_COLUMNS = 3.5, 7.2
_DOTS_AN_INCH = 220  # for clouds of many points, which are the only parts that are not vectors
_NO_METADATA = dict.fromkeys(["Date", "Creator", "Format", "Type"])
_LOOK = {
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": 8,
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "lines.markersize": 5,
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
        # Not in base 64, which would add a third to the bitmaps, as those are in it already.
        return "data:image/svg+xml," + quote(self.svg, safe=" /+=:;,()")


def picture(
    description: str,
    draw: Callable[[Any], object],
    width: float = COLUMN,
    height: float = 2.6,
    rows: int = 1,
    columns: int = 1,
) -> Picture:
    """What `draw` puts on the axes that it is given, or on a grid of them. Sizes are in inches."""
    file = io.BytesIO()
    with matplotlib.style.context(["default", _LOOK]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((width, height), dpi=72)
        FigureCanvasSVG(figure)
        draw(figure.subplots(rows, columns))
        # Laid out once, by hand: a figure that keeps a layout engine is drawn twice when saved.
        TightLayoutEngine(pad=0.5, w_pad=1.5, h_pad=1).execute(figure)
        figure.savefig(file, format="svg", dpi=_DOTS_AN_INCH, metadata=_NO_METADATA)
    return Picture(file.getvalue().replace(b"\r\n", b"\n"), description, width > COLUMN)
