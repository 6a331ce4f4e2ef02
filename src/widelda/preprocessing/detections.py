"""A logarithm-like scale for counts, whose mean does not follow the sequencing depth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from widelda.core.blocks import Blocks
from widelda.preprocessing.normalisation import Normalisation, mapped_by_size, shallow_depth
from widelda.preprocessing.step import Step
from widelda.study.study import Study

_DEPTH_RATIO = 5  # each depth responds over about this range of shares, so the sum is smooth
_MOST_DEPTHS = 8  # they span shares from 1 in 400,000 upward


@dataclass(frozen=True, eq=False)
class ExpectedDetections(Step):
    """A count x becomes Σ 1 − (1 − depth / size)^x over `depths`, with sizes by `normalisation`.

    That is the expected number of those depths at which rarefying would still detect the feature.
    It grows like a logarithm but, unlike one, has the same mean however deep the sample is.
    """

    depths: np.ndarray
    normalisation: Normalisation
    reads_labels = True  # through `Study.depth_matters`

    @classmethod
    def fit(
        cls, study: Study, normalisation: Normalisation, smallest_count: float
    ) -> "ExpectedDetections":
        """Depths that fall in equal ratios, from one that detects `smallest_count` to about 1.

        Half the samples must reach the deepest or, where depth goes with the class, nearly all.
        """
        sizes = normalisation.sizes(study.X)
        sizes = sizes[sizes > 0]
        reached = shallow_depth(sizes) if study.depth_matters else float(np.median(sizes))
        deepest = max(min(reached, 2 * np.median(sizes) / smallest_count), 1.0)
        n_depths = min(1 + int(np.log(deepest) / np.log(_DEPTH_RATIO)), _MOST_DEPTHS)
        return cls(deepest / _DEPTH_RATIO ** np.arange(n_depths), normalisation)

    def apply(self, X: Blocks) -> Blocks:
        sizes = self.normalisation.sizes(X)
        kept = X.by_row(self.depths / np.where(sizes > 0, sizes, np.nan)[:, None])
        log_missed = np.log1p(-np.minimum(kept.T, 1 - 1e-9), order="C")  # depths × samples
        positions = np.arange(len(kept))

        def detections(block: np.ndarray, rows: Any, _: Any) -> np.ndarray:
            def of(counts: np.ndarray, samples: np.ndarray) -> np.ndarray:
                rates = log_missed.take(samples, axis=1).astype(block.dtype, copy=False)
                return -np.expm1(np.multiply(rates, counts, out=rates), out=rates).sum(axis=0)

            if block.ndim == 1:
                return of(np.maximum(block, 0), rows)
            at = np.nonzero(block > 0)
            values = block * (0 * log_missed[0][rows]).astype(block.dtype)  # gaps stay gaps
            values[at] = of(block[at], positions[rows][at[0], 0])
            return values

        return mapped_by_size(X, detections, sizes)

    def describe(self) -> str:
        return (
            f"counts normalised for each sample's {self.normalisation.basis}, on a logarithm-like "
            f"scale (expected detections at {len(self.depths)} depths up to {self.depths[0]:.3g})"
        )

    def inputs_of(self, outputs: np.ndarray) -> np.ndarray:
        return self.normalisation.inputs_of(outputs)
