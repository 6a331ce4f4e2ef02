"""Write a plan as plan.toml. `planning/plan_file.py` reads it."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Comment, Table

from widelda.planning.plan import StudyPlan
from widelda.planning.plan_file import PLAN_VERSION, fingerprint
from widelda.planning.topics import SECTIONS
from widelda.report.design import source_in_words
from widelda.storage.writing import printable

_OPENING = (
    "# A widelda plan. To repeat the run: widelda analyze plan.toml",
    "# Change a value to state it. What stays inferred or default is decided again in each run.",
)
_WITHOUT_FILES = '# The data was given in Python. To run this plan, add a line data = ["table.csv"]'
_ABOUT_RECORD = "# widelda's own record, by which it notices edited values and changed files"
_OWN_COMMENTS = "# inferred: ", "# default", "# stated; inferred", "# Not stated: "


def plan_toml(plan: StudyPlan, folder: Path) -> str:
    """The text of a plan.toml in this folder. It keeps the user's comments in an earlier one."""
    folder, comments = folder.resolve(), _users_comments(plan.file_text or "")
    values = {topic: decision.value for topic, decision in plan.decisions.items()}
    digests = {}
    if (origin := plan.request.origin) is not None:
        values["data"] = [_relative(origin.folder / path, folder) for path in values["data"]]
        if "samples" in values:
            values["samples"] = _relative(origin.folder / values["samples"], folder)
        digests = {_relative(path, folder): each for path, each in origin.digests().items()}

    lines = [*_OPENING, *comments.pop("version", ()), f"version = {PLAN_VERSION}"]
    for heading, topics in SECTIONS.items():
        lines += ["", f"# {heading}"]
        if topics[0].name == "data" and not values.keys() & {"data", "example"}:
            lines.append(_WITHOUT_FILES)
        for name in (topic.name for topic in topics if topic.name in values):
            source = source_in_words(plan[name])
            remark = "" if source == "stated" else f"  # {_on_one_line(source)}"
            lines += [*comments.pop(name, ()), f"{name} = {_as_toml(values[name])}{remark}"]
        unused = [topic.name for topic in topics if topic.name not in {*values, "data", "example"}]
        if unused:
            lines.append(f"# Not stated: {', '.join(unused)}")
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
    path = path.parent.resolve() / path.name
    if path.drive != folder.drive:  # on Windows, no relative path leads to another drive
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def _users_comments(text: str) -> dict[str, list[str]]:
    """By the key that each stands above or beside."""
    own = {*_OPENING, _WITHOUT_FILES, _ABOUT_RECORD, *(f"# {heading}" for heading in SECTIONS)}
    comments: dict[str, list[str]] = defaultdict(list)
    waiting: list[str] = []
    for key, item in tomlkit.parse(text).body:
        inner = [each for _, each in item.value.body] if isinstance(item, Table) else []
        for each in item, *inner:
            comment = each.trivia.comment if key is not None or isinstance(each, Comment) else ""
            if comment and comment not in own and not comment.startswith(_OWN_COMMENTS):
                waiting.append(comment.rstrip())
        if key is not None:
            comments[key.key] += waiting
            waiting = []
    comments[""] += waiting
    return comments
