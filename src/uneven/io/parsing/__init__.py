"""The steps of `apply`. They do what a reading says, and guess nothing."""
