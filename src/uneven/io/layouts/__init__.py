"""From tables to `Annotations`: which column plays which role, and what the cells say."""
