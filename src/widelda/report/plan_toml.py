"""Write a plan as plan.toml. `planning/plan_file.py` reads it."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import tomlkit

from widelda.io.origin import located
from widelda.planning.plan import StudyPlan
from widelda.planning.plan_file import PLAN_VERSION, fingerprint
from widelda.planning.topics import SECTIONS
from widelda.report.design import source_in_words
from widelda.storage.writing import printable

_OPENING = (
    "# A widelda plan. To repeat the run: widelda analyze plan.toml",
    "# To state a value, change it or delete its remark. The others are decided again in each run.",
)
_WITHOUT_FILES = '# The data was given in Python. To run this plan, add a line data = ["table.csv"]'
_ABOUT_RECORD = "# widelda's own record, by which it notices edited values and changed files"
_NOT_STATED = "# Not stated: "
_OWN_REMARKS = "# inferred: ", "# default", "# stated; inferred"
_TEXT_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|(#.*)""")


def plan_toml(plan: StudyPlan, folder: Path) -> str:
    """The text of a plan.toml in this folder. It keeps the user's comments in an earlier one."""
    remarks = {
        topic: f"# {_on_one_line(source)}"
        for topic, decision in plan.decisions.items()
        if (source := source_in_words(decision)) != "stated"
    }
    folder, comments = folder.resolve(), _users_comments(plan.file_text or "", remarks)
    values = {topic: decision.value for topic, decision in plan.decisions.items()}
    digests = {}
    if (origin := plan.request.origin) is not None:
        values["data"] = [_relative(origin.folder / path, folder) for path in values["data"]]
        if "samples" in values:
            values["samples"] = _relative(origin.folder / values["samples"], folder)
        digests = {_relative(path, folder): each for path, each in origin.digests.items()}

    lines = [*_OPENING, *comments.pop("version", ()), f"version = {PLAN_VERSION}"]
    for heading, topics in SECTIONS.items():
        lines += ["", f"# {heading}"]
        if topics[0].name == "data" and not values.keys() & {"data", "example"}:
            lines.append(_WITHOUT_FILES)
        for name in (topic.name for topic in topics if topic.name in values):
            remark = f"  {remarks[name]}" if name in remarks else ""
            lines += [*comments.pop(name, ()), f"{name} = {_as_toml(values[name])}{remark}"]
        unused = [topic.name for topic in topics if topic.name not in {*values, "data", "example"}]
        if unused:
            lines.append(_NOT_STATED + ", ".join(unused))
    unstated = {
        t: fingerprint(values[t]) for t, d in plan.decisions.items() if d.source != "stated"
    }
    record = {"folder": str(folder), "sha256": digests, "unstated": unstated}
    lines += [line for others in comments.values() for line in others]
    lines += ["", _ABOUT_RECORD, *(f"record.{key} = {_as_toml(v)}" for key, v in record.items())]
    return "\n".join(lines) + "\n"


def _as_toml(value: Any) -> str:
    if not isinstance(value, dict):
        return tomlkit.item(value).as_string()
    table = tomlkit.inline_table()
    table.update({str(key): each for key, each in value.items()})
    return table.as_string()


def _on_one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _relative(path: Path, folder: Path) -> str:
    path = located(path)
    if path.drive != folder.drive:  # on Windows, no relative path leads to another drive
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def _users_comments(text: str, remarks: dict[str, str]) -> dict[str, list[str]]:
    """By the key that each stands above, beside or within. `remarks` are widelda's, by key."""
    own = {*_OPENING, _WITHOUT_FILES, _ABOUT_RECORD, *(f"# {heading}" for heading in SECTIONS)}
    comments: dict[str, list[str]] = defaultdict(list)
    waiting: list[str] = []
    for key, item in tomlkit.parse(text).body:
        found = [each.rstrip() for each in _TEXT_OR_COMMENT.findall(item.as_string()) if each]
        waiting += [each for each in found if each not in own and not each.startswith(_NOT_STATED)]
        if key is not None:
            beside = _without_remark(item.trivia.comment.rstrip(), remarks.get(key.key))
            comments[key.key] += [*waiting, *beside]
            waiting = []
    comments[""] += waiting
    return comments


def _without_remark(comment: str, remark: str | None) -> list[str]:
    """What the user wrote beside a value, perhaps after widelda's own remark."""
    if not comment.startswith(_OWN_REMARKS):
        return [comment] if comment else []
    if remark is not None and comment.startswith(remark):
        note = comment.removeprefix(remark).lstrip(" #,;")
    else:
        note = comment.partition(" # ")[2]
    return [f"# {note}"] if note else []
