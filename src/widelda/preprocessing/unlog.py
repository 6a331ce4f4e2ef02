"""Undo the logarithm of sequencing data."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks
from widelda.preprocessing.step import Step

_LARGEST_EXPONENT = 60  # natural; no count comes near it, and float32 still holds it


@dataclass(frozen=True, eq=False)
class Unlog(Step):
    """base^x − base^zero, where `zero` is the value that stands for no reads.

    None means each sample's own least value, as after voom or a centred log ratio.
    `preprocessing.sequencing.recognise` finds both.
    """

    base: float
    zero: float | None

    def zeros(self, X: Blocks) -> np.ndarray:
        """Each sample's value for no reads."""
        if self.zero is not None:
            return np.full(X.shape[0], self.zero)
        (least,) = X.over_rows(lambda block, _: ([np.fmin.reduce(block, axis=1)],))
        return np.concatenate(least).astype(np.float64)

    def apply(self, X: Blocks) -> Blocks:
        zeros, rate = X.by_row(self.zeros(X)), np.log(self.base)

        pseudocounts = self.base**zeros

        def amounts(block: np.ndarray, rows: Any, _: Any) -> np.ndarray:
            zero = zeros[rows].astype(block.dtype)
            above = ((block - zero) * block.dtype.type(rate)).clip(0, _LARGEST_EXPONENT)
            return np.expm1(above, out=above) * pseudocounts[rows].astype(block.dtype)

        return X.mapped_entries(amounts, keeps_zeros=bool((zeros >= 0).all()))

    def describe(self) -> str:
        base = "e" if self.base == math.e else f"{self.base:g}"
        zero = "the sample's least" if self.zero is None else f"{self.base**self.zero:.7g}"
        return f"logarithms undone ({base}^x − {zero})"

    def inputs_of(self, outputs: np.ndarray) -> np.ndarray:
        return outputs | (self.zero is None)
