"""Which system is best, from a few votes and the many answers of machines that judge."""
