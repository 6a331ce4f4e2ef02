import os
import signal

import pytest

from widelda.cli.main import main

# A shell starts background jobs with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Test problems are small, and test processes run side by side.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in a folder of its own, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, words)))
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed

    return run
