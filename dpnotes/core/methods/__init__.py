"""scikit-learn estimators: a stage times a model."""
