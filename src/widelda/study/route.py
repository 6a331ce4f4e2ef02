"""How the linear rule is solved. Every fold of a study must take the final fit's route."""

from dataclasses import dataclass

from widelda.core.blocks import Blocks


@dataclass(frozen=True)
class Route:
    """The solver, and the size of the study that it was chosen for.

    Attributes
    ----------
    is_iterative : bool
        Whether a few products with X stand in for the exact decomposition.
    n_samples : int
        Of the whole study. Limits on cost read this, so that a fold, which is smaller, falls on
        the same side of each as the final fit.
    """

    is_iterative: bool
    n_samples: int

    @classmethod
    def of(cls, X: Blocks) -> "Route":
        """The shape alone decides, so that no result depends on storage or cores."""
        return cls(X.is_large, X.shape[0])
