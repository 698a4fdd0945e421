"""A paper as configuration, and our numbers beside its own."""
