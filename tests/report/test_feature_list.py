import base64
import gzip
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd

from widelda.report.feature_list import feature_list


def test_many_long_names_are_cut_to_the_best_that_fit():
    rng = np.random.default_rng(0)
    names = [rng.bytes(28).hex() for _ in range(30_000)]
    numbers = {name: rng.random(30_000) for name in ["importance", "stability", "fdr", "effect_0"]}
    table = pd.DataFrame({"feature": names, **numbers})
    evaluation = SimpleNamespace(features=table, classes=np.array([0]))
    found = feature_list(SimpleNamespace(evaluation=evaluation))
    assert len(found.packed) < 1e6
    assert 10_000 < found.n_packed < 30_000
    assert json.loads(gzip.decompress(base64.b64decode(found.packed)))[0] == names[: found.n_packed]
