"""Values that are not plain data. `base` says what a kind is, and `table` lists the kinds."""
