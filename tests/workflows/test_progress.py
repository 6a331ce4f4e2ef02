from widelda.workflows import progress


def test_a_long_run_says_how_long_is_left(monkeypatch):
    clock, said = iter([0, 1, 120, 396]), []
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    report = progress.fold_progress(said.append, further_fits=1)
    for done in 1, 2, 9:
        report(done, 9)
    assert [text.partition(" of 9")[2] for text in said] == [
        "",
        ", about 8 minutes left",
        ", about 44 seconds left",
    ]
