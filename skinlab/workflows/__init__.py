"""One module per command: the only place where the other packages are put together."""
