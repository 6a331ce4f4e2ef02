"""Studies of each kind, analysed once, and a headless Chromium to read their reports in."""

import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support import gaussian_classes

import widelda
from widelda.io.dataset import Dataset

HOSTILE = '</script><img src=x onerror="window.ran=1">@name'
CELLS = [
    f"{marker}-positive, alpha-beta {kind} T cell"
    for marker in ("CD4", "CD8")
    for kind in ("memory", "naive", "cytotoxic", "regulatory", "effector", "central memory")
]


def objects(values):
    return np.array(list(values), dtype=object)


@pytest.fixture(scope="package")
def hostile():
    """Three classes in two batches, with QC samples and names that try to be markup.

    Sample 0 has no label, and sample 1 a wrong one.
    """
    X, codes = gaussian_classes(105, 150, 3, shift=3)
    y = objects(["<b>ill</b>", "$$a_{b$$", "{{ 7 * 7 }}"])[codes]
    y[0], y[1], y[-3:] = None, y[2], "QC"
    X[-3:] /= 10
    return widelda.analyze(
        X,
        y,
        batches=objects(["<i>May</i>", "June"])[np.arange(105) % 2],
        covariates={"age": np.random.default_rng(1).normal(50, 10, 105)},
        model="linear",
        feature_names=[HOSTILE, "<!--<script>", *(f"gene{j}" for j in range(2, 150))],
        sample_names=[f"{number}{HOSTILE}" for number in range(105)],
    )


@pytest.fixture(scope="package")
def signature():
    """Twelve of many annotated probes, in pairs of samples, one of which is far off."""
    X, codes = gaussian_classes(100, 200, shift=1.5)
    X[7] += 60 * np.random.default_rng(0).normal(size=200)
    genes = objects(["Zyxin", "CST3 Cystatin C", *(None for _ in range(198))])[::-1]
    data = Dataset(
        X,
        objects(["after", "before"])[codes],
        objects(f"probe{j}_at" for j in range(200)),
        objects(f"S{i}" for i in range(100)),
        groups=np.arange(100) // 2,
        feature_annotations={"Description": genes, "m/z": objects(f"{j}.25" for j in range(200))},
    )
    return widelda.analyze(data, max_features=12, positive="after", sensitivity=0.9)


@pytest.fixture(scope="package")
def spectra():
    """Twelve classes with long names, which differ at positions 1030 to 1050 of a curve."""
    rng, codes, positions = np.random.default_rng(0), np.arange(108) % 12, np.arange(1000, 1120)
    bumps = np.exp(-(((positions - positions[::4, None]) / 5) ** 2))
    heights = rng.normal(size=(108, 30))
    heights[:, 8:13] += 3 * rng.normal(size=(12, 5))[codes]
    X = heights @ bumps + 0.2 * rng.normal(size=(108, 120))
    return widelda.analyze(
        X, objects(CELLS)[codes], feature_names=list(map(str, positions)), model="linear"
    )


@pytest.fixture(scope="package")
def noise():
    X = np.random.default_rng(0).normal(size=(108, 40))
    names = [f"gene{j}" for j in range(40)]
    return widelda.analyze(X, objects(CELLS * 9), feature_names=names, model="linear")


@pytest.fixture(scope="package")
def confounded():
    X, codes = gaussian_classes(100, 20, shift=4)
    names, batches = [f"gene{j}" for j in range(20)], objects(["March", "June"])[codes]
    return widelda.analyze(X, codes, batches=batches, feature_names=names, model="linear")


@pytest.fixture(scope="package")
def browser():
    names = "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"
    if (program := next(filter(None, map(shutil.which, names)), None)) is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="package")
def tabs():
    return {}


@pytest.fixture
def read(browser, tabs, tmp_path):
    """Gives a result's report in its own tab. No test may cause an error or a request."""

    def read(result):
        if id(result) not in tabs:
            tabs[id(result)] = _opened(browser, result, tmp_path / f"{len(tabs)}.html")
        page = tabs[id(result)].page
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 1280, "height": 720})
        return page

    yield read
    for tab in tabs.values():
        assert tab.errors == []
        assert tab.requests == [tab.page.url]
        assert tab.page.evaluate("window.ran") is None


def _opened(browser, result, path):
    page, errors, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda line: line.type in ("error", "warning") and errors.append(line.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith("data:") or requests.append(sent.url))
    page.goto(result.report(path, title=HOSTILE, command=HOSTILE).as_uri())
    page.wait_for_selector("body.ready")
    return SimpleNamespace(page=page, errors=errors, requests=requests)
