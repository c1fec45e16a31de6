"""Static analysis of student code. It runs in workers, so it uses the standard library alone."""
