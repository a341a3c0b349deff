"""The tasks of a search, and the runs that measure a configuration on them."""
