"""Methods, their losses, and the one loop that runs them."""
