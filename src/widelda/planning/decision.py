"""One thing that is settled before a model is fitted, and on whose word."""

from dataclasses import dataclass
from typing import Any, Literal

from widelda.messages import listed, option, quoted

GIVEN = "(given in Python)"  # stands for an array or a splitter, which has no name to write down

Options = dict[str, Any]  # by topic, the values that the user stated


@dataclass(frozen=True)
class Decision:
    """One entry of a plan.

    Attributes
    ----------
    topic : str
        What is decided. It is also the key in plan.toml.
    value : str, number, bool, list or dict
    source : {"stated", "inferred", "default"}
    evidence : str
        What an inferred value rests on.
    """

    topic: str
    value: Any
    source: Literal["stated", "inferred", "default"]
    evidence: str = ""

    @classmethod
    def stated(cls, topic: str, value: Any) -> "Decision":
        return cls(topic, value, "stated")

    @classmethod
    def inferred(cls, topic: str, value: Any, evidence: str) -> "Decision":
        return cls(topic, value, "inferred", evidence)

    @classmethod
    def or_default(cls, topic: str, options: Options, default: Any) -> "Decision":
        """What the user stated, or else the default."""
        if topic in options:
            return cls.stated(topic, options[topic])
        return cls(topic, default, "default")

    @property
    def is_inferred(self) -> bool:
        return self.source == "inferred"


def for_each_assay(topic: str, options: Options, assays: list[str]) -> dict[str, Any]:
    """What was stated about each assay: one value for all, or a dict by assay. None if nothing."""
    stated = options.get(topic)
    if not isinstance(stated, dict):
        return dict.fromkeys(assays, stated)
    if unknown := [name for name in stated if name not in assays]:
        known = f"the assays are {listed(assays, 12)}" if assays != [""] else "there is only one"
        raise ValueError(f"{option(topic)} names the assay {listed(unknown)}, but {known}.")
    return {name: stated.get(name) for name in assays}


def joined(by_assay: dict[str, Decision]) -> Decision:
    """One decision from those for each assay. With several, its value is a dict by assay."""
    first, *others = by_assay.values()
    if not others:
        return first
    stated = {name: each.value for name, each in by_assay.items() if not each.is_inferred}
    inferred = {name: each for name, each in by_assay.items() if each.is_inferred}
    evidence = "; ".join(
        f"{quoted(name)}: {each.value}, as {each.evidence}" for name, each in inferred.items()
    )
    if stated:
        return Decision(first.topic, stated, "stated", evidence)
    values = {name: each.value for name, each in inferred.items()}
    return Decision.inferred(first.topic, values, evidence)
