"""What a plan decides, and the values that the user may state for each topic."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from widelda.io.examples import EXAMPLES
from widelda.messages import option
from widelda.planning.decision import GIVEN, Options
from widelda.study.value_kind import KINDS


@dataclass(frozen=True)
class Topic:
    """`takes` says in words which values `accepts` lets through.

    `read_as` is the argument of `read` that the topic goes to, if it bears on the reading.
    """

    name: str
    takes: str
    accepts: Callable[[Any], bool]
    read_as: str | None = None


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _are_different_texts(value: Any) -> bool:
    return _are_texts(value) and 0 < len(value) == len(set(value))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_whole(value: Any, least: int) -> bool:
    return _is_number(value) and isinstance(value, int) and value >= least


def _are_priors(value: Any) -> bool:
    shares = list(value.values()) if isinstance(value, dict) else value
    return value == "equal" or (isinstance(shares, list) and all(map(_is_number, shares)))


def _text(name: str, takes: str, read_as: str | None = None) -> Topic:
    return Topic(name, takes, _is_text, read_as)


def _names(name: str, what: str, read_as: str | None = None) -> Topic:
    return Topic(name, f"a list of {what}", _are_texts, read_as)


def _switch(name: str) -> Topic:
    return Topic(name, "true or false", lambda value: isinstance(value, bool), name)


def _word(name: str, *words: str, by_assay: bool = False, read_as: str | None = None) -> Topic:
    def accepts(value: Any) -> bool:
        given = value.values() if by_assay and isinstance(value, dict) else [value]
        return all(_is_text(each) and each in words for each in given)

    return Topic(name, f"{', '.join(words[:-1])} or {words[-1]}", accepts, read_as)


def _share(name: str) -> Topic:
    takes = "a share between 0 and 1, such as 0.9"
    return Topic(name, takes, lambda value: _is_number(value) and 0 < value < 1)


def _count(name: str, least: int) -> Topic:
    return Topic(name, f"a whole number from {least}", lambda value: _is_whole(value, least))


# In the order of plan.toml, under its headings.
SECTIONS = {
    "The files": [
        Topic("data", "a list of one or more different paths", _are_different_texts),
        _word("example", *EXAMPLES),
        Topic("samples", "a path", lambda value: _is_text(value) and bool(value), "samples"),
        _word("features_in", "rows", "columns", read_as="features_in"),
        _switch("header"),
        _text("worksheet", "a name", "worksheet"),
        _text("format", "a format's name", "format"),
        _text("encoding", "an encoding's name", "encoding"),
        _text("separator", "one character", "separator"),
        _names("drop", "columns or rows", "drop"),
        _names("keep", "columns or rows", "keep"),
    ],
    "The study": [
        _text("label", "a column's name", "label"),
        _switch("exact_labels"),
        Topic("classes", "a list of classes", lambda v: _are_texts(v) and bool(v), "classes"),
        _names("controls", "labels"),
        _text("groups", "a column's name, or none", "group"),
        Topic(
            "batches",
            "a column's name, a list of them, or none",
            lambda value: _is_text(value) or (_are_texts(value) and bool(value)),
            "batch",
        ),
        _names("covariates", "columns", "covariates"),
        _word("values", *KINDS, by_assay=True),
        _word("normalize", "auto", "none", "total"),
        _word("depth", "none", "thinning", "covariate", by_assay=True),
    ],
    "The model": [
        Topic("positive", "a class", lambda value: isinstance(value, str | int | float)),
        _share("sensitivity"),
        _share("specificity"),
        Topic("priors", "equal, or a share for each class", _are_priors),
        _word("model", "auto", "linear", "flexible"),
        Topic(
            "max_features",
            "auto or a whole number from 1",
            lambda value: value == "auto" or _is_whole(value, 1),
        ),
        _word("route", "exact", "iterative"),
        _count("folds", 2),
        _count("repeats", 1),
        Topic("seed", "a whole number from 0 to 2³² − 1", lambda v: _is_whole(v, 0) and v < 2**32),
    ],
}
TOPICS = {topic.name: topic for section in SECTIONS.values() for topic in section}
# In Python, these may be an array or a splitter.
_MAY_BE_GIVEN = "label", "groups", "batches", "covariates", "folds"


def check_options(options: Options) -> None:
    """Refuse a value that its topic cannot take, whatever the data."""
    for name, value in options.items():
        if not TOPICS[name].accepts(value) and not (name in _MAY_BE_GIVEN and value == GIVEN):
            raise ValueError(f"{option(name)} takes {TOPICS[name].takes}, not {value!r}.")
    if "sensitivity" in options and "specificity" in options:
        raise ValueError(
            f"One threshold cannot set both rates. Pass {option('sensitivity')} or "
            f"{option('specificity')}, and the other will be reported."
        )
    if options.get("model") == "flexible" and "max_features" in options:
        raise ValueError(
            f"{option('max_features')} gives a linear rule on a few features, so it cannot go with "
            f"{option('model', 'flexible')}. Leave one of them out."
        )
