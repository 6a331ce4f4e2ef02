"""The manual's code samples run, and its links and commands are true."""

import inspect
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_group

import widelda
from widelda.cli.main import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def samples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if samples(page)], ids=lambda page: page.name
)
def test_code_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "sample"}
    for sample in samples(page):
        exec(compile(sample, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*pip install.*pytest.*$", PAGES[0].read_text("utf-8"), re.MULTILINE)
    assert f"\n{command} || exit 1\n" in (ROOT / ".ci" / "run").read_text("utf-8")


def test_commands_in_the_manual_use_options_that_exist():
    text = "\n".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", " ")
    shown = re.findall(r"(?:^ *|`)widelda ([a-z]+) ([^`\n]*--[^`\n]*)", text, re.MULTILINE)
    assert shown
    commands = get_group(app).commands
    for name, arguments in shown:
        known = {flag for option in commands[name].params for flag in option.opts}
        used = {word for word in shlex.split(arguments) if word.startswith("--")}
        assert used - known <= {"--help"}, f"widelda {name} {arguments}"


@pytest.mark.parametrize("name", widelda.__all__)
def test_public_names_are_in_the_reference_with_their_parameters(name):
    listing = re.compile(rf"^\.\. auto\w+:: widelda\.{name}$", re.MULTILINE)
    assert any(listing.search(page.read_text("utf-8")) for page in PAGES)

    public = getattr(widelda, name)
    members = [public]
    if inspect.ismodule(public):
        members = filter(inspect.isfunction, (getattr(public, each) for each in public.__all__))
    for member in members:
        entries = re.findall(r"^(\w[\w, ]*) : ", inspect.getdoc(member), re.MULTILINE)
        described = set(", ".join(entries).split(", "))
        assert set(inspect.signature(member).parameters) <= described, member.__name__
