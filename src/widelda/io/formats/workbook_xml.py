"""What calamine does not tell about a workbook, read from the XML inside it."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from widelda.io.limits import check_archive, check_shape

Range = tuple[tuple[int, int], tuple[int, int]]

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]{1,3})(\d+)"')
_CELL_BYTES = 100  # a cell as a Python object, and then as text
# A formula, and then no value or an empty one. One whose result is empty text has t="str".
_BARE_FORMULA = re.compile(
    rb'<c(?![^>]*t="str")(?: [^>]*)?><f[^>]*?(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


def check_declared_sizes(path: Path) -> None:
    """Refuse a worksheet that is too large to load.

    It is loaded as a full rectangle, so one stray cell in a far corner makes it huge.
    """
    check_archive(path)
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as member:
                    corner = _DIMENSION.search(member.read(4096))
                if corner:
                    places = enumerate(reversed(corner[1]))
                    n_columns = sum((letter - 64) * 26**place for place, letter in places)
                    check_shape((int(corner[2]), n_columns), value_bytes=_CELL_BYTES)


def count_bare_formulas(path: Path, worksheet: str) -> int:
    """The formulas of an .xlsx worksheet that were never calculated, as when a script wrote it."""
    if not zipfile.is_zipfile(path):
        return 0
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        if "xl/workbook.xml" not in members:
            return 0
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        own = {e.get(_RELATION) for e in book.iterfind(".//{*}sheet") if e.get("name") == worksheet}
        files = tuple(link.get("Target", "").lstrip("/") for link in links if link.get("Id") in own)
        texts = [archive.read(name) for name in members if name.endswith(files)]
    return sum(len(_BARE_FORMULA.findall(text)) for text in texts if b"<f" in text)


def merged_in_ods(path: Path) -> dict[str, list[Range]]:
    """For each worksheet of an .ods file, the first and last cell of each merged range."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        if "content.xml" not in archive.namelist() or b"-spanned" not in archive.read(
            "content.xml"
        ):
            return {}
        merged: dict[str, list[Range]] = {}
        ranges: list[Range] = []
        row = 0
        with archive.open("content.xml") as content:
            for _, element in ElementTree.iterparse(content):
                if element.tag == f"{_TABLE}table":
                    merged[element.get(f"{_TABLE}name", "")], ranges, row = ranges, [], 0
                elif element.tag == f"{_TABLE}table-row":
                    ranges += _merged_in_row(element, row)
                    row += _number(element, "rows-repeated")
                    element.clear()
    return merged


def _merged_in_row(cells: ElementTree.Element, row: int) -> list[Range]:
    ranges, column = [], 0
    for cell in cells:
        height, width = _number(cell, "rows-spanned"), _number(cell, "columns-spanned")
        if height * width > 1:
            ranges.append(((row, column), (row + height - 1, column + width - 1)))
        column += _number(cell, "columns-repeated")
    return ranges


def _number(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
