"""Items, votes and predictions: the types that every other package passes around."""
