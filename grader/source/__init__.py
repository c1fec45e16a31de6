"""Reading code and notebooks without running them. Workers import it: standard library only."""
