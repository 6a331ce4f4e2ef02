"""What a format's reader is asked for, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from widelda.core.blocks import as_blocks
from widelda.io.cells.numbers import as_texts
from widelda.io.matching import COLUMNS, find_name, spellings
from widelda.io.subsets import features_at
from widelda.messages import option

Annotations = dict[str, np.ndarray]
NONE = "none"  # as the group or the batch: there is none, so do not look for one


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
    covariates: tuple[str, ...] = ()
    keep: frozenset[str] = frozenset()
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
        """The names of the label, group, batch and covariates, which are never features."""
        hint = None if self.model_label in self.model_features else self.model_label
        design = [name for name in (self.group, self.batch) if name != NONE]
        return [name for name in (self.label, *design, *self.covariates, hint) if name is not None]

    @property
    def overrides(self) -> dict[str, str | None]:
        """The options that, if given, replace what would be recognised from the file."""
        names = ("worksheet", "features_in", "encoding", "separator")
        return {name: getattr(self, name) for name in names}

    def asked_by(self, *names: str) -> str:
        """For a message, the options that name any of these: " (label='state')", or else ""."""
        given = [("label", self.label), ("group", self.group), ("batch", self.batch)]
        given += [("covariates", name) for name in self.covariates]
        given += [("drop", name) for name in self.drop]
        options = [
            option(argument, name)
            for argument, name in given
            if name is not None and find_name(name, names) is not None
        ]
        return f" ({', '.join(options)})" if options else ""

    @cached_property
    def known_features(self) -> frozenset[str]:
        """The names that stay features, even if they look like an age or an identifier."""
        return self.model_features | self.keep

    @cached_property
    def sheet_entries(self) -> frozenset[str]:
        return frozenset().union(*self.sheet.columns.values()) if self.sheet else frozenset()

    def knowing(self, *sides: Sequence[str]) -> Self:
        """The request, with the spellings that these lists have for the model's features added."""
        if any(self.model_features.issubset(side) for side in sides):
            return self
        known = set(spellings(self.model_features, COLUMNS))
        spelled = (
            compress(side, map(known.__contains__, spellings(side, COLUMNS))) for side in sides
        )
        return replace(self, model_features=self.model_features.union(*spelled))

    def sheet_has(self, name: str) -> bool:
        return self.sheet is not None and find_name(name, list(self.sheet.columns)) is not None

    def positions(self, names: Sequence[str]) -> list[int]:
        """Where the `wanted` names are among `names`.

        One that the sheet has must match exactly, so that its column "kras" does not take the gene
        KRAS out of the features.
        """
        found = (find_name(name, names, exact=self.sheet_has(name)) for name in self.wanted)
        return [position for position in found if position is not None]


@dataclass(eq=False)
class Table:
    """Samples × features as one file holds them. Names are None where the file has none.

    `annotations` hold text about each sample, and `usual_label` is the one that the format
    itself marks as the class. `name_column` is the one that gave `sample_names`, if any did.
    `feature_annotations` hold text about each feature. `below_detection` marks the features with
    a value that is missing because it was too low. `has_only_features` says that X need not be
    searched for columns about the samples, such as age: the format keeps those elsewhere, or the
    reader has already set them aside.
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
    feature_annotations: Annotations = field(default_factory=dict)
    below_detection: np.ndarray | None = None
    has_only_features: bool = False

    def set_aside(self, positions: Sequence[int], reason: str, annotates: bool = False) -> None:
        """Take named features out of X. If they are about the samples, they become annotations."""
        if not len(positions) or self.feature_names is None:
            return
        for at in positions:
            self.ignored[self.feature_names[at]] = reason
            if annotates:
                column = as_blocks(self.X[:, at : at + 1]).dense()
                self.annotations[self.feature_names[at]] = as_texts(column)
        kept = features_at(self, np.delete(np.arange(self.X.shape[1]), positions))
        vars(self).update(kept, feature_names=kept["feature_names"].tolist())


def described(format_name: str, features_in_rows: bool) -> str:
    return f"{format_name}, samples in {'columns' if features_in_rows else 'rows'}"
