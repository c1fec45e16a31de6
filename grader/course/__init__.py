"""A whole class: its runs, marks by hand, gradebooks, similar pairs and suggested fixes."""
