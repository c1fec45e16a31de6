"""A class's run: grading only what has changed, into a folder that survives any interruption."""
