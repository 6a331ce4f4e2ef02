import base64
import gzip
import json

import numpy as np

from widelda.report.feature_list import packed_rows


def test_many_long_names_are_cut_to_the_best_that_fit():
    rng = np.random.default_rng(0)
    names = [rng.bytes(28).hex() for _ in range(30_000)]
    packed, count = packed_rows([names, ["5%"] * len(names)])
    assert len(packed) < 1e6
    assert 10_000 < count < 30_000
    assert json.loads(gzip.decompress(base64.b64decode(packed))) == [names[:count], ["5%"] * count]
