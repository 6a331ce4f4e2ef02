"""CLS files, which give the class of each sample of a GCT file in order."""

from pathlib import Path

from widelda.io.cells.streams import text_lines
from widelda.io.matching import find_name
from widelda.io.name_lists import as_array
from widelda.io.table import Request, Sheet, Table
from widelda.messages import listed, option


def read_table(path: Path, request: Request) -> Table:
    raise ValueError(
        f"A CLS file holds only labels. Pass it with {option('samples')}, beside the GCT file."
    )


def read_sheet(path: Path, request: Request) -> Sheet:
    lines = [line.strip() for line in text_lines(path, request.encoding) if line.strip()]
    if lines and lines[0].lower() == "#numeric":
        pairs = zip(lines[1::2], lines[2::2], strict=False)
        columns = {name.lstrip("# \t"): as_array(values.split()) for name, values in pairs}
        if len({len(values) for values in columns.values()}) != 1:
            raise ValueError("After '#numeric', each '#name' line needs one value a sample.")
        return Sheet(path, columns, by_position=True)
    sizes = lines[0].split() if lines else []
    if len(lines) < 2 or len(sizes) < 2 or not (sizes[0].isdecimal() and sizes[1].isdecimal()):
        raise ValueError("A CLS file begins with its numbers of samples and classes, as '38 2 1'.")
    has_names = lines[1].startswith("#")
    marks = " ".join(lines[2:] if has_names else lines[1:]).split()
    if len(marks) != int(sizes[0]):
        raise ValueError(f"Its first line says {sizes[0]} samples, but it lists {len(marks):,}.")
    if not has_names:
        return Sheet(path, {"class": as_array(marks)}, by_position=True)
    names = lines[1].lstrip("#").split()
    if len(names) != int(sizes[1]):
        names = [name.strip() for name in lines[1].lstrip("#").split("\t") if name.strip()]
    name_of, notes = _meanings(list(dict.fromkeys(marks)), names)
    labels = as_array(name_of[mark] for mark in marks)
    return Sheet(path, {"class": labels}, by_position=True, notes=notes)


def _meanings(marks: list[str], names: list[str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The class that each mark in the third line stands for, and a note if that is in doubt.

    GenePattern numbers the classes from 0. GSEA takes them in the order in which the marks appear.
    """
    if set(marks) <= set(names):
        from_zero = {str(number): name for number, name in enumerate(names)}
        are_numbers = "0" in marks and set(marks) <= from_zero.keys()
        if not are_numbers or all(from_zero[mark] == mark for mark in marks):
            return {mark: mark for mark in marks}, ()
        return from_zero, (
            f"In the CLS file 0 was taken to mean the first class named, {names[0]!r}, as in "
            "GenePattern; GSEA goes by order of appearance. To be sure, name the classes with "
            "words, and write those in its third line.",
        )
    if len(marks) > len(names):
        raise ValueError(f"It uses the labels {listed(marks)}, but names only {listed(names)}.")
    in_order = dict(zip(marks, names, strict=False))
    # Unlike a label, a mark must stand for one of the names, so even "a" may mean "A".
    spelled = {mark: names[at] for mark in marks if (at := find_name(mark, names)) is not None}
    if len(spelled) == len(marks):
        return spelled, ()
    for first in (0, 1):
        by_number = {str(number): name for number, name in enumerate(names, first)}
        if set(marks) <= by_number.keys():
            if all(by_number[mark] == in_order[mark] for mark in marks):
                return by_number, ()
            return by_number, (
                f"In the CLS file {marks[0]} was taken to mean {by_number[marks[0]]!r}, as in "
                f"GenePattern; GSEA would call it {in_order[marks[0]]!r}. To be sure, write the "
                "names in its third line.",
            )
    return in_order, ()
