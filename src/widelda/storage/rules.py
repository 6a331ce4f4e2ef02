"""How the parts of a flexible rule are written in a model file. These names are the format."""

from widelda.methods.flexible.convolutions import Convolutions
from widelda.methods.flexible.kernel import FourierFeatures
from widelda.methods.flexible.quadratic import QuadraticRule
from widelda.methods.flexible.ranks import Ranks
from widelda.methods.flexible.ridge import RidgeRule
from widelda.methods.flexible.weighing import RuleBlend
from widelda.methods.projection.quadratic import ClassDensities, Pooling
from widelda.methods.projection.quadratic_ensemble import QuadraticEnsemble

# Each part's name, its class, and the keys under which its constructor's arguments are saved.
RULE_PARTS: dict[str, tuple[type, tuple[str, ...]]] = {
    "blend": (RuleBlend, ("rules", "shares", "class_shares", "factor", "biases", "axes", "centre")),
    "ridge": (RidgeRule, ("columns", "features", "weights", "intercepts")),
    "ranks": (Ranks, ("levels",)),
    "fourier": (FourierFeatures, ("centre", "scales", "loadings", "frequencies")),
    "convolutions": (Convolutions, ("dilations", "thresholds", "spread")),
    "quadratic": (QuadraticRule, ("ensemble", "factor")),
    "ensemble": (QuadraticEnsemble, ("members", "projections", "densities")),
    "densities": (ClassDensities, ("means", "whitening", "pooling")),
    "pooling": (Pooling, ("counts", "strength")),
}
RULE_KINDS = tuple(kind for kind, _ in RULE_PARTS.values())
