"""QIIME 2's artifacts: zip archives, in which a feature table is BIOM. Nothing is extracted."""

import re
import zipfile
from pathlib import Path

from widelda.io.formats import biom, hdf5
from widelda.io.limits import check_archive
from widelda.io.table import Request, Table
from widelda.messages import quoted

# Each lies under the one folder at the top, which is named after the artifact's UUID.
_METADATA = re.compile(r"[^/]+/metadata\.yaml")
_TABLE = re.compile(r"[^/]+/data/[^/]+\.biom")
_TYPE = re.compile(r"^type: *(.+)", re.MULTILINE)


def read_table(path: Path, request: Request) -> Table:
    check_archive(path)
    with zipfile.ZipFile(path) as archive:
        about, tables = (
            list(filter(pattern.fullmatch, archive.namelist())) for pattern in (_METADATA, _TABLE)
        )
        kind = _TYPE.search(archive.read(about[0]).decode()) if about else None
        if kind is None:
            raise ValueError("It is not a QIIME 2 artifact, whose metadata.yaml gives its type.")
        if len(tables) != 1:
            raise ValueError(
                f"It is QIIME 2's {quoted(kind[1].strip())}, which holds no table of features. "
                "Pass a FeatureTable, such as table.qza."
            )
        content = archive.read(tables[0])
    read = biom.table_from_hdf5 if content.startswith(hdf5.SIGNATURE) else biom.table_from_json
    return read(content, "QIIME 2")
