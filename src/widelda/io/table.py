"""What a format's reader is asked for, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from widelda.io.name_lists import find_name, plain_number

Annotations = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Sheet:
    """A sample sheet's columns of text.

    `heading` is its first row, which is a sample too if the sheet turns out to have no header.
    """

    path: Path
    columns: Annotations
    heading: tuple[str, ...] = ()
    by_position: bool = False
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


@dataclass(frozen=True, eq=False)
class Request:
    """The options of `read`. For new samples, the last three describe the model."""

    label: str | None = None
    sheet: Sheet | None = None
    group: str | None = None
    batch: str | None = None
    drop: tuple[str, ...] = ()
    classes: tuple[str, ...] | None = None
    features_in: str | None = None
    header: bool = True
    worksheet: str | None = None
    exact_labels: bool = False
    encoding: str | None = None
    separator: str | None = None
    model_features: frozenset[str] = frozenset()
    model_width: int = 0
    model_label: str | None = None

    @property
    def is_for_model(self) -> bool:
        return self.model_width > 0

    @property
    def wanted(self) -> list[str]:
        """The names of what describes the samples, and so is never a feature."""
        hint = None if self.model_label in self.model_features else self.model_label
        return [name for name in (self.label, self.group, self.batch, hint) if name is not None]

    def knowing(self, *sides: Sequence[str]) -> Self:
        """The request, with the model's numeric feature names as these sides spell them too."""
        known = {plain_number(name) for name in self.model_features if name[-1:].isdigit()}
        if not known or any(self.model_features.issubset(side) for side in sides):
            return self
        spelled = [name for side in sides for name in side if plain_number(name) in known]
        return replace(self, model_features=self.model_features.union(spelled))

    def sheet_has(self, name: str) -> bool:
        return self.sheet is not None and find_name(name, list(self.sheet.columns)) is not None

    def positions(self, names: Sequence[str]) -> list[int]:
        """Where the wanted names are. A sheet's "kras" does not claim the gene KRAS."""
        found = (find_name(name, names, exact=self.sheet_has(name)) for name in self.wanted)
        return [position for position in found if position is not None]


@dataclass(eq=False)
class Table:
    """Samples × features as one file holds them. Names are None where the file has none.

    `annotations` hold text about each sample, and `usual_label` is the one that the format
    itself marks as the class. `name_column` is the one that gave `sample_names`, if any did.
    """

    X: Any
    layout: str
    feature_names: list[str] | None = None
    sample_names: list[str] | None = None
    annotations: Annotations = field(default_factory=dict)
    usual_label: str | None = None
    name_column: str | None = None
    ignored: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    companions: list[Path] = field(default_factory=list)


def described(format_name: str, features_in_rows: bool) -> str:
    return f"{format_name}, samples in {'columns' if features_in_rows else 'rows'}"
