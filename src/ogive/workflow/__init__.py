"""From raw data to a saved model, and from a model to predictions."""
