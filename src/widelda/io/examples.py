"""The built-in examples of `widelda demo`."""

from dataclasses import replace

import numpy as np

from widelda.datasets import make_needle
from widelda.io.dataset import Dataset
from widelda.io.in_memory import as_dataset

EXAMPLES = {
    "needle": "The needle example is simulated: only the last feature, x999, differs between the "
    "classes, and no classifier can do better than 1.4% error.",
    "iris": "The iris example is Anderson's flowers (Fisher, 1936), as bundled with scikit-learn.",
    "digits": "The digits example is handwriting in 8 × 8 pixels (Alpaydin and Kaynak, 1998), as "
    "bundled with scikit-learn.",
}


def example(name: str) -> Dataset:
    if name == "needle":
        X, y = make_needle(random_state=0)
        classes, features = np.array(["A", "B"]), [f"x{j}" for j in range(X.shape[1])]
    else:
        from sklearn import datasets

        bunch = getattr(datasets, f"load_{name}")()
        X, y, features = bunch.data, bunch.target, bunch.feature_names
        classes = bunch.target_names.astype(str)
    samples = [f"sample {number}" for number in range(1, len(y) + 1)]
    dataset = as_dataset(X, classes[y], feature_names=features, sample_names=samples)
    return replace(dataset, label="class", notes=(EXAMPLES[name],))
