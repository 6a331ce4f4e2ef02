"""The plan: everything that is settled before a model is fitted, one file a decision."""
