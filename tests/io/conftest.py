import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    """Write indented text to a file, with "|" standing for a tab."""

    def to_file(text, name="table.csv"):
        path = tmp_path / name
        path.write_text(textwrap.dedent(text).lstrip("\n").replace("|", "\t"), encoding="utf-8")
        return path

    return to_file
