"""LDA after random projections: drawing them, fitting, and forecasting the error from data."""
