"""One preprocessing step, and a chain of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import takewhile
from typing import ClassVar, TypeVar

import numpy as np

from widelda.core.blocks import Blocks

Kind = TypeVar("Kind", bound="Step")


class Step(ABC):
    """A transform. It is learned, as a rule by its class method `fit(study)`, from training
    samples alone. `storage/steps.py` says how each kind is written to a model file.
    """

    reads_labels: ClassVar[bool] = False

    @abstractmethod
    def apply(self, X: Blocks) -> Blocks:
        """A lazy view of the transformed values. Each sample's depend on no other sample."""

    @abstractmethod
    def describe(self) -> str:
        """The step in words; nothing if it left the training values as they were."""

    def inputs_of(self, outputs: np.ndarray) -> np.ndarray:
        """Which features this step needs, in order to give those in the mask `outputs`."""
        return outputs


@dataclass(frozen=True, eq=False)
class Preprocessing(Step):
    """Steps that are applied one after another."""

    steps: tuple[Step, ...] = ()

    def then(self, step: Step | None) -> "Preprocessing":
        return self if step is None else Preprocessing((*self.steps, step))

    def before(self, kind: type[Step]) -> "Preprocessing":
        """The steps that precede the first of this kind."""
        return Preprocessing(tuple(takewhile(lambda step: not isinstance(step, kind), self.steps)))

    def find(self, kind: type[Kind]) -> Kind | None:
        return next((step for step in self.steps if isinstance(step, kind)), None)

    def apply(self, X: Blocks) -> Blocks:
        for step in self.steps:
            X = step.apply(X)
        return X

    def describe(self) -> str:
        return "; ".join(filter(None, (step.describe() for step in self.steps)))

    def inputs_of(self, outputs: np.ndarray) -> np.ndarray:
        for step in reversed(self.steps):
            outputs = step.inputs_of(outputs)
        return outputs
