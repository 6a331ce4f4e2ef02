"""The classifiers that reviewers ask about, built on scikit-learn and tuned inside each fold."""
