"""The fitted attributes that a model file holds. A change here is a change of format."""

FORMAT_VERSION = 2

_INPUT = "n_features_in_ feature_names_in_ names_are_positions_ label_name_"
_CLASSIFIER = f"{_INPUT} classes_ feature_importances_ typical_range_ positive_ threshold_"
_LDA = (
    f"{_CLASSIFIER} priors_ coef_ intercept_ mean_ scalings_ explained_variance_ratio_ "
    "n_components_ patterns_ typicality_model_"
)

# In a model, these have the underscore in front, since they are no part of its interface.
_PRIVATE = (
    "steps_",
    "typicality_model_",
    "moments_",
    "projection_recipe_",
    "projection_fingerprint_",
    "forecast_fields_",
)

# An attribute that a fit does not set, such as names for an array's features, is left out.
FITTED_STATE = {
    estimator: names.split()
    for estimator, names in {
        "WideLDA": f"{_LDA} tolerated_gaps_ steps_ shrinkage_ subset_sizes_ subset_weights_ "
        "size_curve_",
        "FlexibleLDA": f"{_INPUT} classes_ priors_ feature_importances_ linear_ blend_ "
        "positive_ threshold_ rule_weights_ tuning_figures_ untried_",
        "PenalizedLDA": f"{_LDA} moments_ penalty_ shrinkage_ shrinkage_grid_ held_out_loss_",
        "RandomProjectionLDA": f"{_LDA} projection_recipe_ projection_fingerprint_ members_ "
        "forecast_fields_",
        "RandomProjectionQDA": f"{_CLASSIFIER} priors_ class_counts_ distribution_ n_components_ "
        "n_projections_ n_candidates_ members_ projection_recipe_ projection_fingerprint_ means_ "
        "typicality_model_ whitening_ prior_strength_ inverse_temperature_ intercept_",
        "ProjectionPursuit": f"{_INPUT} components_ mean_ scale_ index_ shrinkage_ shrinkage_grid_ "
        "held_out_separation_ n_principal_components_",
        "PPTree": f"{_CLASSIFIER} sides_ coef_ cutoffs_ slopes_ indices_ shrinkage_ scale_",
        "PPForest": f"{_CLASSIFIER} priors_ splits_ inverse_temperature_ intercept_ "
        "oob_decision_function_ oob_error_",
    }.items()
}


def attribute_of(key: str) -> str:
    """The name in a model of what its file keeps under `key`."""
    return f"_{key[:-1]}" if key in _PRIVATE else key
