"""A finished model, without torch: a scorer, an output, and the folder that keeps them."""
