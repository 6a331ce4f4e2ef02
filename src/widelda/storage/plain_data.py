"""Values as JSON with arrays on the side, and back. Nothing in this form can run code."""

import inspect
import json
import math
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import model_selection

from widelda.methods.typicality import TrainingSample
from widelda.storage.rules import RULE_KINDS, RULE_PARTS
from widelda.storage.steps import STEP_KINDS, make_step, step_state
from widelda.study.inputs import is_named

Arrays = dict[str, np.ndarray]

_SPLITTERS = (
    "KFold",
    "StratifiedKFold",
    "GroupKFold",
    "StratifiedGroupKFold",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedShuffleSplit",
    "GroupShuffleSplit",
    "LeaveOneOut",
    "LeaveOneGroupOut",
    "PredefinedSplit",
    "TimeSeriesSplit",
)
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class NotPlain(ValueError):
    """A value that only a pickle could hold."""


@dataclass(frozen=True)
class Unsaved:
    """Stands in for a parameter that was code. Prediction does not need it; a new fit does."""

    name: str

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(
            f"A model file holds no code, so {self.name} was not saved. Pass it again with "
            "set_params before fitting."
        )

    split = get_n_splits = __call__


def encode(value: Any, arrays: Arrays) -> Any:
    """A JSON value. Any object in it has one key, the kind of value, and arrays go in `arrays`."""
    if isinstance(value, np.generic) and value.dtype.kind in "fiub":
        return {"scalar": encode(np.asarray(value), arrays)}
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": repr(value)}
    if isinstance(value, list | range):
        return [encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [encode(item, arrays) for item in value]}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: encode(item, arrays) for key, item in value.items()}}
    if is_named(value):
        return {"pairs": encode([list(pair) for pair in value.items()], arrays)}
    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
        return _encode_array(np.asarray(value), arrays)
    if isinstance(value, TrainingSample):  # what follows from the samples, and never themselves
        return encode(value.fitted, arrays)
    if isinstance(value, STEP_KINDS):
        return {"step": encode(list(step_state(value)), arrays)}
    if isinstance(value, RULE_KINDS):
        return {"rule": encode(list(step_state(value, RULE_PARTS)), arrays)}
    if sparse.issparse(value):
        rows = sparse.csr_array(value)
        return {"sparse": encode([rows.data, rows.indices, rows.indptr, rows.shape], arrays)}
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(legacy=False), arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": encode(value.bit_generator.state, arrays)}
    name = type(value).__name__
    if name in _SPLITTERS and type(value) is getattr(model_selection, name):
        settings = vars(value) | getattr(value, "cvargs", {})
        kept = {key: settings[key] for key in inspect.signature(type(value)).parameters}
        return {"splitter": [name, encode(kept, arrays)]}
    raise NotPlain(f"a {name} is not plain data")


def encode_or_name(value: Any, arrays: Arrays) -> Any:
    """Encode a parameter or, where it is code, record only its name."""
    try:
        return encode(value, arrays)
    except NotPlain:
        name = value.name if isinstance(value, Unsaved) else getattr(value, "__name__", None)
        return {"unsaved": name or type(value).__name__}


def decode(node: Any, arrays: Arrays) -> Any:
    """The value that `encode` was given."""
    if isinstance(node, list):
        return [decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    match kind:
        case "array":
            return arrays[content]
        case "transposed":
            return arrays[content].T
        case "scalar":
            return decode(content, arrays)[()]
        case "float":
            return float(content)
        case "tuple":
            return tuple(decode(content, arrays))
        case "dict":
            return {key: decode(item, arrays) for key, item in content.items()}
        case "pairs":
            return dict(decode(content, arrays))
        case "texts" | "objects":
            items = json.loads(arrays[content["items"]].tobytes())
            if not set(map(type, items)) <= {str, int, float, bool, type(None)}:
                raise ValueError("an array holds more than names and numbers")
            values = np.array(items, dtype=object).reshape(content["shape"])
            return values.astype(str) if kind == "texts" else values
        case "sparse":
            *parts, shape = decode(content, arrays)
            matrix = sparse.csr_array(tuple(parts), shape=shape)
            matrix.check_format(full_check=True)
            return matrix
        case "random_state" | "generator":
            state = decode(content, arrays)
            bits = _member(np.random, state["bit_generator"], _BIT_GENERATORS)()
            if kind == "generator":
                bits.state = state
                return np.random.Generator(bits)
            legacy = np.random.RandomState(bits)
            legacy.set_state(state)
            return legacy
        case "splitter":
            return _member(model_selection, content[0], _SPLITTERS)(**decode(content[1], arrays))
        case "step":
            return make_step(*decode(content, arrays))
        case "rule":
            name, state = decode(content, arrays)
            return make_step(name, state, RULE_PARTS)
        case "unsaved":
            return Unsaved(str(content))
    raise ValueError(f"unknown kind of value {kind!r}")


def _member(module: Any, name: str, allowed: Any) -> Any:
    if name not in allowed:
        raise ValueError(f"{name!r} is not allowed")
    return getattr(module, name)


def _encode_array(array: np.ndarray, arrays: Arrays) -> dict[str, Any]:
    key = str(len(arrays))
    if array.dtype.kind in "fiub":
        # The order in memory is kept, since it decides how a product is rounded.
        is_transposed = array.flags.f_contiguous and not array.flags.c_contiguous
        arrays[key] = np.asarray(array.T if is_transposed else array, order="C")
        return {"transposed" if is_transposed else "array": key}
    items = [x.item() if isinstance(x, np.generic) else x for x in array.ravel().tolist()]
    if not all(item is None or isinstance(item, str | int | float) for item in items):
        raise NotPlain(f"an array of {array.dtype} holds more than names and numbers")
    arrays[key] = np.frombuffer(json.dumps(items, separators=(",", ":")).encode(), np.uint8)
    kind = "objects" if array.dtype == object else "texts"
    return {kind: {"items": key, "shape": list(array.shape)}}
