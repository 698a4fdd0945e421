"""Public data sets that fetch themselves."""
