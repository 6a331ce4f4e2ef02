"""Write the model files that the tests keep for good, with the results that they must give.

Run `python tests/storage/kept_models.py` once for each new format version. The files of a version
that has been released are never written again.
"""

import json
from pathlib import Path

import numpy as np

import widelda
from widelda.core.labels import Labels
from widelda.methods.flexible.convolutions import Convolutions
from widelda.methods.flexible.kernel import FourierFeatures
from widelda.methods.flexible.quadratic import QuadraticRule
from widelda.methods.flexible.ranks import Ranks
from widelda.methods.flexible.ridge import RidgeRule
from widelda.methods.flexible.weighing import RuleBlend
from widelda.methods.projection.quadratic_ensemble import fit_axis_ensemble
from widelda.storage.model_file import FORMAT_VERSION

FOLDER = Path(__file__).parent / "models"
SETTINGS = {
    "WideLDA": {},
    "FlexibleLDA": {},
    "PenalizedLDA": {},
    "RandomProjectionLDA": {"n_components": 4, "random_state": 0},
    "RandomProjectionQDA": {"distribution": "axis", "n_projections": 4, "random_state": 0},
    "ProjectionPursuit": {"shrinkage": 0.5},
    "PPTree": {},
    "PPForest": {"n_estimators": 5, "random_state": 0},
}


def result(model, X):
    return (model.predict_proba if hasattr(model, "predict_proba") else model.transform)(X)


def every_kind_of_rule(X, codes):
    """No small study calls for all the families, so this blend has made-up weights."""
    rng, rules = np.random.default_rng(0), []
    for features in (
        Ranks.fit(X),
        FourierFeatures.fit(X, np.arange(len(X)), 0),
        Convolutions.fit(X, 0),
    ):
        size = features.apply(X).shape[1]
        weights = rng.normal(size=(size, 3)) / size
        rules.append(RidgeRule(np.arange(X.shape[1]), features, weights, np.zeros(3)))
    rules.append(QuadraticRule(fit_axis_ensemble(X, Labels.unweighted(codes), n_members=2), 0.5))
    thirds = np.full(3, 1 / 3)
    return RuleBlend(tuple(rules), np.full(5, 0.2), thirds, 1.1, thirds, np.eye(3, 2), thirds)


def main():
    rng = np.random.default_rng(0)
    codes = np.arange(28) % 3
    X = rng.poisson(rng.gamma(4, 10, size=(3, 12))[codes] / 4 + 40).astype(float)
    y = np.array(["a", "b", "c"])[codes]
    folder = FOLDER / f"version-{FORMAT_VERSION}"
    expected = {"X": X[24:].tolist()}
    for name, settings in SETTINGS.items():
        model = getattr(widelda, name)(**settings).fit(X[:24], y[:24])
        if name == "FlexibleLDA":
            model.blend_ = every_kind_of_rule(model.preprocess(X[:24]), codes[:24])
        widelda.save(model, folder / f"{name}.widelda")
        expected[name] = result(model, X[24:]).tolist()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
