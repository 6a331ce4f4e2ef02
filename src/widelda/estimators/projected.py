"""What the two random projection classifiers share: their members' projections."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from widelda.estimators import projection_state as state
from widelda.machine.memory import require_memory
from widelda.methods.projection.draws import Projections, coordinates
from widelda.study.inputs import check_matrix


class ProjectedMixin:
    """`members_` are numbers among seeded projections, or for axis-aligned ones, features."""

    members_: np.ndarray
    n_components_: int
    n_features_in_: int

    def project(self, X: Any) -> np.ndarray:
        """Compress samples to `X @ projection_.T`; an ensemble's members stand side by side.

        Parameters
        ----------
        X : array, sparse matrix, data frame or Dask array of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        array of shape (n_samples, n_projections * n_components)
        """
        check_is_fitted(self)
        view = check_matrix(X, self)
        n, width = view.shape[0], len(self.members_) * self.n_components_
        require_memory(
            24 * n * width,
            f"Projecting {n:,} samples to {width:,} columns",
            "Pass fewer at a time.",
        )
        projected = coordinates(view, self.members_, self._projections())
        return projected.reshape(width, n).T.astype(view.dtype, copy=False)

    @property
    def projection_(self) -> np.ndarray:
        check_is_fitted(self)
        require_memory(
            16 * len(self.members_) * self.n_components_ * self.n_features_in_,
            "The whole projection",
            "Use project(X), which makes it a block at a time.",
        )
        if (projections := self._projections()) is None:
            whole = (self.members_[:, :, None] == np.arange(self.n_features_in_)).astype(float)
        else:
            whole = projections.whole(self.members_)
        return whole[0] if len(whole) == 1 else whole

    def _set_members(self, members: np.ndarray, projections: Projections | None) -> None:
        self.members_ = members
        self.n_components_ = projections.size if projections else members.shape[1]
        self._projection_recipe = state.projections_state(projections) if projections else None
        self._projection_fingerprint = projections.fingerprint if projections else 0.0

    def _projections(self) -> Projections | None:
        if self._projection_recipe is None:
            return None
        projections = state.restored_projections(self._projection_recipe)
        if abs(projections.fingerprint - self._projection_fingerprint) > 1e-9:
            raise ValueError(
                "This NumPy draws other numbers from the model's seed than the one that fitted it, "
                "so the projection cannot be made again. Refit, or use that version of NumPy."
            )
        return projections
