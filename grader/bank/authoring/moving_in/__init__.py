"""Banks made from what a course has for Otter, nbgrader, OK or Gradescope."""
