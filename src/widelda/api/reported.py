"""What the results with a page share: `summary`, `to_html`, `report` and `save`."""

from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from widelda.planning.plan import StudyPlan
from widelda.storage.own_files import write_results
from widelda.storage.writing import PathLike, atomic_file

Public = TypeVar("Public")


def as_public(kind: type[Public], result: Any, **changes: Any) -> Public:
    """A workflow's plain result as the subclass that users get."""
    return kind(**{field.name: getattr(result, field.name) for field in fields(result)} | changes)


class Reported:
    """A subclass names its files, of which the first is the page, and gives their contents."""

    plan: StudyPlan
    _FILES: ClassVar[tuple[str, ...]]

    def summary(self) -> str:
        """The result in plain sentences."""
        raise NotImplementedError

    def _page(self, title: str | None, command: str | None) -> str:
        raise NotImplementedError

    def _other_files(self, folder: Path) -> dict[str, bytes]:
        raise NotImplementedError

    def to_html(self, *, title: str | None = None, command: str | None = None) -> str:
        """The report as one self-contained page.

        `title` is by default the data file's name, and `command` is quoted as the way to repeat it.
        """
        return self._page(title, command)

    def report(self, path: PathLike, **wording: str | None) -> Path:
        """Write the report, and return its path. The keywords are those of `to_html`."""
        page = self.to_html(**wording)
        with atomic_file(path, self.plan.dataset.files) as temporary:
            temporary.write_bytes(page.encode())
        return Path(path)

    def save(self, folder: PathLike, **wording: str | None) -> list[Path]:
        """Write the report and the other results, all of them or none, and return their paths.

        They replace earlier results only where nobody has edited those. The keywords are those of
        `to_html`.
        """
        contents = self._other_files(Path(folder))
        contents[self._FILES[0]] = self.to_html(**wording).encode()
        inputs = self.plan.dataset.files
        return write_results(folder, contents, self._FILES, inputs, self.plan.file_path)

    def __repr__(self) -> str:
        return self.summary()
