"""LDA and QDA after random projections: drawing them, fitting, and forecasting the error."""
