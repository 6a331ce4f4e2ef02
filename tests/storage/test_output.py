import csv
import io
import os
import signal

import pandas as pd
import pytest

from widelda.storage.writing import atomic_file, csv_text, publishing


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def publish(folder, inputs=(), then=lambda: None, **files):
    with publishing(folder, inputs) as staged:
        for name, text in files.items():
            (staged / name).write_text(text)
        then()


def interrupt():
    signal.raise_signal(signal.SIGINT)


def test_results_replace_earlier_ones_and_leave_other_files(tmp_path):
    publish(tmp_path / "out", a="old", mine="keep")
    publish(tmp_path / "out", a="new", b="new")
    assert contents(tmp_path / "out") == {"a": "new", "b": "new", "mine": "keep"}


def test_an_interrupted_run_leaves_earlier_results_whole(tmp_path):
    publish(tmp_path, a="old")
    for folder in (tmp_path, tmp_path / "fresh"):
        with pytest.raises(KeyboardInterrupt):
            publish(folder, then=interrupt, a="new", b="new")
    assert contents(tmp_path) == {"a": "old"}


def test_old_and_new_results_are_never_mixed(tmp_path, monkeypatch):
    publish(tmp_path, a="old", c="old")
    replace = os.replace

    def locked(source, target):
        if target.name == "c":
            raise PermissionError("open in a spreadsheet")
        replace(source, target)

    monkeypatch.setattr(os, "replace", locked)
    with pytest.raises(PermissionError):
        publish(tmp_path, a="new", b="new", c="new")
    assert contents(tmp_path) == {"a": "old", "c": "old"}
    monkeypatch.setattr(os, "replace", lambda *paths: (replace(*paths), interrupt()))
    with pytest.raises(KeyboardInterrupt):
        publish(tmp_path, a="new", c="new")
    assert contents(tmp_path) == {"a": "new", "c": "new"}


def test_outdated_results_go_with_the_same_move_or_stay(tmp_path, monkeypatch):
    def publish_figures(*names):
        with publishing(tmp_path, outdated=["figures/a", "figures/b", "figures/c"]) as staged:
            (staged / "figures").mkdir()
            for name in names:
                (staged / "figures" / name).write_text("".join(names))

    publish_figures("a", "b")
    (tmp_path / "figures" / "mine").write_text("keep")
    replace = os.replace

    def locked(source, target):
        if target.name == "c":
            raise PermissionError("open in a drawing program")
        replace(source, target)

    monkeypatch.setattr(os, "replace", locked)
    with pytest.raises(PermissionError):
        publish_figures("b", "c")
    monkeypatch.undo()
    assert contents(tmp_path / "figures") == {"a": "ab", "b": "ab", "mine": "keep"}
    publish_figures("b", "c")
    assert contents(tmp_path / "figures") == {"b": "bc", "c": "bc", "mine": "keep"}


def test_an_input_is_never_overwritten_even_through_a_link(tmp_path):
    data, link = tmp_path / "data", tmp_path / "link"
    data.write_text("mine")
    link.symlink_to(data)
    with pytest.raises(ValueError, match="would overwrite the input"):
        publish(tmp_path, [link], a="new", data="new")
    with pytest.raises(ValueError, match="would overwrite the input"), atomic_file(link, [data]):
        pass
    assert contents(tmp_path) == {"data": "mine", "link": "mine"}


def test_text_stays_text_in_a_spreadsheet():
    names = ["=SUM(A1)", "+x", "-1+1", "@a", " =1", "a,\rb", "-1", "plain"]
    table = pd.DataFrame({"=name": names, "value": [-1.5] * 8})
    header, *rows = csv.reader(io.StringIO(csv_text(table)))
    assert header == ["'=name", "value"]
    assert [row[0] for row in rows] == [
        *("'" + name for name in names[:5]),
        "a,\\rb",
        "-1",
        "plain",
    ]
    assert {row[1] for row in rows} == {"-1.5"}
