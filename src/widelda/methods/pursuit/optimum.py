"""The exact maximum of the LDA and PDA indices, for many penalties at once.

The best view is spanned by the leading eigenvectors of B against S = a·W + b·I. Since T = W + B,
they are also those of B against a·T + b·I, which is diagonal in the span. With Y the orthonormal
class contrasts on the unit principal components, and t the diagonal of T, it remains to
decompose the small matrix P = Y'·diag(t / (a·t + b))·Y, or equally Q = I − a·P.
"""

from dataclasses import dataclass

import numpy as np

from widelda.core.blocks import Blocks
from widelda.core.labels import Labels
from widelda.core.penalties import Penalty
from widelda.core.spectrum import CovarianceMix
from widelda.methods.pursuit.frames import oriented, orthonormalised
from widelda.methods.pursuit.span import Decomposition, Span, feature_scales, scaling_penalty

# Of the smallest eigenvalue. With no ridge, axes that shrink each class to a point would all tie.
_VANISHING_RIDGE = 1e-12


@dataclass(frozen=True)
class PdaIndex:
    """Which PDA index is meant: Lee and Cook's ("total") or that of PPtreeViz ("within")."""

    variant: str = "total"
    standardize: bool = True

    def __post_init__(self) -> None:
        if self.variant not in ("total", "within"):
            raise ValueError(f"Unknown variant {self.variant!r}. Use 'total' or 'within'.")

    @property
    def penalty(self) -> Penalty:
        return (
            Penalty("diagonal") if self.variant == "within" else scaling_penalty(self.standardize)
        )

    def ridge_size(self, labels: Labels) -> float:
        """b at λ = 1, for whitened features."""
        return labels.degrees_of_freedom if self.variant == "within" else labels.counts.sum()

    def mix(self, shrinkages: np.ndarray, labels: Labels) -> CovarianceMix:
        return CovarianceMix(1 - shrinkages, shrinkages * self.ridge_size(labels))

    def between_weight(self, shrinkages: np.ndarray) -> np.ndarray:
        return np.ones_like(shrinkages) if self.variant == "within" else 1 - shrinkages


def separating_axes(
    span: Span, index: PdaIndex, shrinkages: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The best frames in the span (penalties × r × k), best axis first, and their indices.

    k is `most`, or fewer where the class means span fewer dimensions.
    """
    squares, mix = span.squares, index.mix(shrinkages, span.labels)
    contrasts, unexplained = _class_contrasts(span)
    if not len(unexplained):
        return np.empty((len(shrinkages), len(squares), 0)), np.zeros(len(shrinkages))
    scatter = mix.scatter[:, None]
    ridge = np.maximum(mix.ridge, _VANISHING_RIDGE * squares[span.rank - 1])[:, None]
    inverse = 1 / (scatter * squares + ridge)
    between = contrasts.T * (squares * inverse)[:, None] @ contrasts
    within = contrasts.T * (ridge * inverse)[:, None] @ contrasts + np.diag(unexplained)
    # a·P and Q = I − a·P have the same eigenvectors, and the smaller gives them more precisely.
    weak = np.einsum("lkk->l", within) > len(unexplained) / 2
    mixing = np.linalg.eigh(np.where(weak[:, None, None], -between, within))[1][:, :, :most]
    ratios = np.sum(mixing * (between @ mixing), axis=1) / np.sum(
        mixing * (within @ mixing), axis=1
    )
    gains = np.log1p(index.between_weight(shrinkages)[:, None] * ratios).sum(axis=1)
    frames = orthonormalised((np.sqrt(squares) * inverse)[:, :, None] * (contrasts @ mixing))
    return oriented(frames, span.means @ frames), -np.expm1(-gains)


def filled_frames(span: Span, frames: np.ndarray, n_axes: int) -> np.ndarray:
    """Widen frames of the span to `n_axes`. Further axes leave the index as it is."""
    if frames.shape[2] == n_axes:
        return frames
    if frames.shape[2] == 1 and n_axes == 2 and span.rank > 2:
        further = _remaining_axis(span.squares / span.squares[0], frames[:, :, 0])[:, :, None]
    else:
        further = _remaining_axes(span.squares, frames, n_axes - frames.shape[2])
    frames = orthonormalised(np.concatenate([frames, further], axis=2))
    return oriented(frames, span.means @ frames)


def completed_frames(
    X: Blocks, labels: Labels, weights: np.ndarray, n_axes: int, standardize: bool
) -> np.ndarray:
    """Frames on the scaled features that start with any `weights` (views × p × k) on the raw ones.

    The further axes, up to `n_axes`, are the directions of greatest remaining variance.
    """
    data = Decomposition.of(X, labels, scaling_penalty(standardize), n_axes)
    scale = feature_scales(data.moments, standardize)[:, None]
    frames = orthonormalised(weights * scale)
    axes = np.array([data.span_axes(frame / scale) for frame in frames])
    further = _remaining_axes(data.span.squares, axes, n_axes - axes.shape[2])
    return orthonormalised(np.concatenate([frames, data.feature_weights(further) * scale], axis=2))


def best_frames(
    data: Decomposition, index: PdaIndex, shrinkages: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best frames on the scaled features (penalties × p × q), and their indices."""
    n_axes, moments = data.n_axes, data.moments
    scale = feature_scales(moments, index.standardize)[:, None]
    axes, values = separating_axes(data.span, index, shrinkages, n_axes)
    if index.variant == "total" or not axes.shape[2]:
        axes = filled_frames(data.span, axes, n_axes)
    weights = data.feature_weights(axes)
    if axes.shape[2] < n_axes:
        frames = completed_frames(data.X, data.labels, weights, n_axes, index.standardize)
    else:
        frames = orthonormalised(weights * scale)
    return oriented(frames, moments.centred_means / scale.T @ frames), values


def _class_contrasts(span: Span) -> tuple[np.ndarray, np.ndarray]:
    """Y (r × k), turned so that I − Y'Y is diagonal, and that diagonal."""
    lengths = np.sqrt(np.where(span.squares > 0, span.squares, np.inf))
    contrasts = (span.means * np.sqrt(span.labels.counts)[:, None] / lengths).T
    axes, correlations, _ = np.linalg.svd(contrasts, full_matrices=False)
    rank = min(np.count_nonzero(correlations > 1e-9), span.labels.n_classes - 1)
    unexplained = 1 - correlations[:rank] ** 2
    return axes[:, :rank] * correlations[:rank], np.where(unexplained > 1e-11, unexplained, 0)


def _remaining_axes(squares: np.ndarray, axes: np.ndarray, count: int) -> np.ndarray:
    """The `count` directions of greatest variance once `axes` (views × r × k) are taken out.

    They are right up to their parts along `axes`, which Gram–Schmidt removes.
    """
    roots = np.sqrt(squares)[:, None]
    left = (np.diag(squares) - taken @ taken.T for taken in roots * axes)
    return np.array([roots * np.linalg.eigh(scatter)[1][:, ::-1][:, :count] for scatter in left])


def _remaining_axis(squares: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """For each unit row a of `axes`, the v ⊥ a with the largest v'·diag(t)·v, in O(r) steps.

    Its variance μ lies between t₁ and t₂, and v ∝ a / (t − μ). Given μ, the other coordinates
    fold into a 2 × 2 problem for the first two, whose Rayleigh quotient is the next μ.
    """
    head, tail = axes[:, :2], axes[:, 2:]
    least = squares[1] + 1e-15
    variance = np.full(len(axes), 1 + 1e-15)
    for _ in range(60):
        response = tail / (variance[:, None] - squares[2:])
        weight = np.maximum(np.einsum("lr,lr->l", response, tail), 1e-16)
        contrast = weight * (1 - squares[1]) - head[:, 0] ** 2 + head[:, 1] ** 2
        angle = np.arctan2(-2 * head[:, 0] * head[:, 1], contrast) / 2
        lead = np.column_stack([np.cos(angle), np.sin(angle)])
        found = np.hstack([lead, -(np.einsum("lr,lr->l", lead, head) / weight)[:, None] * response])
        quotient = found**2 @ squares / np.einsum("lr,lr->l", found, found)
        variance, before = np.maximum(quotient, least + (variance - least) / 8), variance
        if np.abs(variance - before).max() < 1e-12:
            break
    return found
