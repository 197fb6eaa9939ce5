"""From bytes or a data frame to a `Table` of text cells."""
