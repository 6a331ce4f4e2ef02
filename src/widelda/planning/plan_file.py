"""Read plan.toml. `report/plan_toml.py` writes it, and docs/plan.md describes it."""

import difflib
import hashlib
import json
import re
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from widelda.io.origin import Origin, as_path, located
from widelda.messages import listed, option, quoted
from widelda.planning.decision import GIVEN, Options
from widelda.planning.subjects import BY_LIKENESS, BY_NAMES
from widelda.planning.topics import TOPICS

PLAN_VERSION = 1
_REMARK = re.compile(r"#\s*(inferred|default)")
_RECORD = {"folder": str, "sha256": dict, "unstated": dict}  # its keys, and their types


def fingerprint(value: Any) -> str:
    """The record keeps this for each value that was not stated, and so can tell an edited one."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:6]


@dataclass(frozen=True, eq=False)
class PlanFile:
    """A plan as it was written down.

    Attributes
    ----------
    path : Path
    text : str
    options : dict
        What is stated: by the user at first, or by an edit since. Paths lead to their files.
    unstated : dict
        Inferred and default values that nobody has edited. They are decided again, since an edit
        elsewhere, such as another label, may have outdated them.
    digests : dict of Path to (str, str)
        Each file that was read when the plan was written: its name in the plan, and its SHA-256.
    """

    path: Path
    text: str
    options: Options
    unstated: dict[str, Any]
    digests: dict[Path, tuple[str, str]]

    @classmethod
    def read(cls, path: Path) -> "PlanFile":
        try:
            text = path.read_text(encoding="utf-8-sig")
            entries = tomllib.loads(text)
        except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
            raise ValueError(
                f"{path} is not valid TOML: {error}. Each line is key = value, with text in "
                "quotes, and no key comes twice."
            ) from None
        file = cls(path, text, {}, {}, {})
        file._check_version(entries.pop("version", PLAN_VERSION))
        record = file._checked_record(entries.pop("record", {}))
        for key in entries:
            file._check_key(key)
        if {"data", "example"} <= set(entries):
            raise file._at("example", "A plan has either data or an example. Delete one line.")
        if not {"data", "example"} & set(entries):
            raise ValueError(
                f'{path} must name its files in a line data = ["table.csv"], or else an example. '
                "If the data was given in Python, repeat the call that the report shows."
            )
        options, unstated = {}, {}
        for key, value in entries.items():
            value = file._checked(key, value)
            is_unedited = record["unstated"].get(key) == fingerprint(value)
            # Deleting a line's remark states its value, unless a program dropped all the comments.
            if _REMARK.search(text) and not _REMARK.search(file._line(key)[1]):
                is_unedited = False
            if is_unedited or value in (BY_LIKENESS, BY_NAMES):
                unstated[key] = value
            else:
                options[key] = value
        folders = [path.parent, Path(record["folder"] or path.parent)]
        if "data" in options:
            options["data"] = [str(file._found("data", name, folders)) for name in options["data"]]
        if "samples" in options:
            options["samples"] = str(file._found("samples", options["samples"], folders))
        digests = {
            located(folder / name): (name, digest)
            for folder in folders
            for name, digest in record["sha256"].items()
        }
        return replace(file, options=options, unstated=unstated, digests=digests)

    def blamed(self, error: ValueError, overrides: Options) -> ValueError:
        """The error, with the line of the first stated key whose name or value it mentions."""
        message, places = str(error), {}
        for key, value in self.options.items():
            if key in overrides or key in ("data", "samples"):
                continue
            names = [option(key), option(TOPICS[key].read_as or key)]
            names += [repr(each) for each in (value if isinstance(value, list) else [value])]
            mentions = (
                re.search(rf"(?<![\w-]){re.escape(name)}(?!-?\b\w)", message) for name in names
            )
            if starts := [mention.start() for mention in mentions if mention]:
                places[key] = min(starts)
        return self._at(min(places, key=places.__getitem__), message) if places else error

    def changed_files(self, origin: Origin | None) -> list[str]:
        """Those of the files that were read now which have changed since the plan was written."""
        return [
            self.digests[path][0]
            for path, now in ({} if origin is None else origin.digests).items()
            if path in self.digests and self.digests[path][1] != now
        ]

    def _at(self, key: str, message: str) -> ValueError:
        return ValueError(f"{self.path}, line {self._line(key)[0]} ({key}): {message}")

    def _line(self, key: str) -> tuple[int, str]:
        """The number and the text of the line on which a key stands."""
        opening = re.compile(rf"""\s*\[*\s*["']?{re.escape(key)}["']?\s*[=.\]]""")
        lines = enumerate(self.text.split("\n"), 1)
        return next(((n, line) for n, line in lines if opening.match(line)), (1, ""))

    def _check_version(self, version: Any) -> None:
        if type(version) is not int or version < 1:
            raise self._at("version", f"It must be {PLAN_VERSION}, not {version!r}.")
        if version > PLAN_VERSION:
            message = f"This widelda reads plans up to version {PLAN_VERSION}. Upgrade widelda."
            raise self._at("version", message)

    def _checked_record(self, record: Any) -> dict[str, Any]:
        is_whole = isinstance(record, dict) and all(
            isinstance(value, _RECORD.get(key, ())) for key, value in record.items()
        )
        if not is_whole:
            raise self._at("record", "The record is damaged. Delete its lines.")
        return {key: record.get(key, kind()) for key, kind in _RECORD.items()}

    def _check_key(self, key: str) -> None:
        if key not in TOPICS:
            close = difflib.get_close_matches(key.lower().replace("-", "_"), TOPICS, 1)
            hint = f"Did you mean {close[0]}?" if close else f"They are {listed(TOPICS, 50)}."
            raise self._at(key, f"There is no such key. {hint}")

    def _checked(self, key: str, value: Any) -> Any:
        if value == GIVEN:
            message = "This was an array in Python. Name its column here, or delete the line."
            raise self._at(key, message)
        topic = TOPICS[key]
        if isinstance(value, str) and not topic.accepts(value) and topic.accepts([value]):
            return [value]  # one name, where a list may stand
        if not topic.accepts(value):
            raise self._at(key, f"It takes {topic.takes}, not {value!r}.")
        return value

    def _found(self, key: str, name: str, folders: list[Path]) -> Path:
        """A path starts from the plan's folder or, if only that has moved, from where it was."""
        for folder in folders:
            if (path := located(folder / as_path(name))).exists():
                return path
        raise self._at(key, f"There is no file {quoted(name)}, as seen from {folders[0]}.")
