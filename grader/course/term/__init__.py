"""A course over a term: `course.yaml`, the attempts that students hand in, and their totals."""
