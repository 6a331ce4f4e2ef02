"""Save and load a fitted estimator, as arrays and a description in one safetensors file."""

import hashlib
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

import widelda
from widelda.io.limits import check_shape
from widelda.storage.fitted_state import FITTED_STATE, FORMAT_VERSION, attribute_of
from widelda.storage.migrations import migrated
from widelda.storage.plain_data import Arrays, NotPlain, decode, encode, encode_or_name
from widelda.storage.writing import PathLike, atomic_file

ESTIMATORS = tuple(FITTED_STATE)


def save(model: Any, path: PathLike, *, label: str | None = None) -> None:
    """Write a fitted widelda estimator to a file that holds only data. The write is atomic.

    Parameters
    ----------
    model : fitted estimator
    path : path
        By convention it ends in ".widelda".
    label : str, optional
        The name of the column of classes. `widelda predict` reports its error on new data that
        has such a column. The loaded model has it as `label_name_`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from widelda import PenalizedLDA
    >>> model = PenalizedLDA(0.5).fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, pathlib.Path(folder, "model.widelda"))
    ...     load(pathlib.Path(folder, "model.widelda")).predict([[7]]).tolist()
    ['high']
    """
    content = model_bytes(model, label)
    with atomic_file(path) as temporary:
        temporary.write_bytes(content)


def model_bytes(model: Any, label: str | None = None) -> bytes:
    name = type(model).__name__
    if name not in ESTIMATORS or type(model) is not getattr(widelda, name):
        raise ValueError(f"save takes one of {', '.join(ESTIMATORS)}; not a {name}.")
    if not hasattr(model, "n_features_in_"):
        raise ValueError(f"This {name} is not fitted yet; call fit before save.")
    arrays: Arrays = {}
    description: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "widelda_version": widelda.__version__,
        **_described(model, arrays),
    }
    if label is not None:
        description["state"]["label_name_"] = str(label)
    text = json.dumps(description, allow_nan=False)
    arrays["checksum"] = np.frombuffer(_checksum(text, arrays), np.uint8)
    return safetensors.numpy.save(arrays, {"widelda": text})


def load(path: PathLike) -> Any:
    """Read an estimator that `save` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path
        The model file, such as the model.widelda that `analyze` writes.

    Returns
    -------
    estimator
        The fitted model, which predicts as the saved one did.

    Raises
    ------
    ValueError
        If the file is damaged, is not a widelda model, or needs a newer widelda.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from widelda import PenalizedLDA
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.widelda")
    ...     save(PenalizedLDA(0.5).fit([[0], [1], [8], [9]], [0, 0, 1, 1]), path)
    ...     load(path)
    PenalizedLDA(shrinkage=0.5)
    """
    path = Path(path)
    if path.is_dir():
        raise ValueError(
            f"{path} is a folder. Pass the model file, such as {path / 'model.widelda'}."
        )
    text, arrays = _contents(path)
    try:
        description = json.loads(text)
        version = description["format_version"]
        is_newer = version > FORMAT_VERSION
        if not is_newer:
            if arrays.pop("checksum").tobytes() != _checksum(text, arrays):
                raise ValueError("its checksum does not match")
            return _rebuilt(description, arrays, version)
    except Exception as error:  # whatever a wrong description provokes, the file is to blame
        raise ValueError(
            f"{path} is a damaged model file ({error}). Copy it again, or repeat the analysis."
        ) from error
    raise ValueError(
        f"{path} is in model format version {version}, from widelda "
        f"{description.get('widelda_version')}, which is newer than this one "
        f"({widelda.__version__}) can read. Upgrade widelda."
    )


def _described(model: Any, arrays: Arrays) -> dict[str, Any]:
    name, parameters = type(model).__name__, model.get_params(deep=False)
    parameters = {key: encode_or_name(value, arrays) for key, value in parameters.items()}
    keys = {attribute_of(key): key for key in FITTED_STATE[name]}
    state = {
        keys[attribute]: value for attribute, value in vars(model).items() if attribute in keys
    }
    if state.get("moments_") and (state["moments_"]["counts"] == 1).any():
        state["moments_"] = None  # that class's mean is a training sample
    for key, value in state.items():
        try:
            is_model = type(value).__name__ in ESTIMATORS
            state[key] = {"model": _described(value, arrays)} if is_model else encode(value, arrays)
        except NotPlain as error:
            raise ValueError(f"{name}.{key} cannot be saved: {error}.") from None
    return {"estimator": name, "parameters": parameters, "state": state}


def _contents(path: Path) -> tuple[str, Arrays]:
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"
    try:
        if is_safetensors:
            with safetensors.safe_open(path, "numpy") as stored:
                if text := (stored.metadata() or {}).get("widelda"):
                    return text, {key: stored.get_tensor(key) for key in stored.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(
            f"{path} is damaged, cut short, or not a widelda model file ({error})."
        ) from error
    raise ValueError(
        f"{path} is not a widelda model file. Those are written by `widelda analyze`, as "
        "model.widelda, and by widelda.save."
    )


def _rebuilt(description: dict[str, Any], arrays: Arrays, version: int) -> Any:
    if description["estimator"] not in ESTIMATORS:
        raise ValueError(f"unknown estimator {description['estimator']!r}")
    kind = getattr(widelda, description["estimator"])
    model = kind(**{key: decode(node, arrays) for key, node in description["parameters"].items()})
    state = {
        key: _rebuilt(node["model"], arrays, version)
        if isinstance(node, dict) and "model" in node
        else decode(node, arrays)
        for key, node in description["state"].items()
    }
    state = migrated(kind.__name__, state, version)
    if unknown := state.keys() - FITTED_STATE[kind.__name__]:
        raise ValueError(f"{unknown.pop()!r} is not a fitted attribute")
    for key, value in state.items():
        setattr(model, attribute_of(key), value)
    _try_out(model)
    return model


def _try_out(model: Any) -> None:
    """Parts that do not fit together fail on one made-up sample, and not later on real ones."""
    p, classifies = model.n_features_in_, hasattr(model, "predict_proba")
    check_shape((1, p))
    if len(getattr(model, "feature_names_in_", range(p))) != p:
        raise ValueError("its features and their names differ in number")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the sample has no feature names
        result = np.asarray(
            (model.predict_proba if classifies else model.transform)(np.ones((1, p)))
        )
    if classifies and result.shape != (1, len(model.classes_)):
        raise ValueError("its classes and its weights differ in number")
    if not np.isfinite(result).all():
        raise ValueError("its weights are not finite")


def _checksum(text: str, arrays: Arrays) -> bytes:
    digest = hashlib.sha256(text.encode())
    for key in sorted(arrays):
        array = arrays[key]
        digest.update(f"{key} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())
    return digest.digest()
