"""Write the model files that the tests keep for good, with the results that they must give.

Run `python tests/storage/kept_models.py` once for each new format version. The files of a version
that has been released are never written again.
"""

import json
from pathlib import Path

import numpy as np

import widelda
from widelda.storage.model_file import FORMAT_VERSION

FOLDER = Path(__file__).parent / "models"
SETTINGS = {
    "WideLDA": {},
    "PenalizedLDA": {},
    "RandomProjectionLDA": {"n_components": 4, "random_state": 0},
    "RandomProjectionQDA": {"distribution": "axis", "n_projections": 4, "random_state": 0},
    "ProjectionPursuit": {"shrinkage": 0.5},
    "PPTree": {},
    "PPForest": {"n_estimators": 5, "random_state": 0},
}


def result(model, X):
    return (model.predict_proba if hasattr(model, "predict_proba") else model.transform)(X)


def main():
    rng = np.random.default_rng(0)
    codes = np.arange(28) % 3
    X = rng.poisson(rng.gamma(4, 10, size=(3, 12))[codes] / 4 + 40).astype(float)
    y = np.array(["a", "b", "c"])[codes]
    folder = FOLDER / f"version-{FORMAT_VERSION}"
    expected = {"X": X[24:].tolist()}
    for name, settings in SETTINGS.items():
        model = getattr(widelda, name)(**settings).fit(X[:24], y[:24])
        widelda.save(model, folder / f"{name}.widelda")
        expected[name] = result(model, X[24:]).tolist()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
