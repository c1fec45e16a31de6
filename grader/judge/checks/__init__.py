"""What a submission is held to besides its cases. `table` lists the checks."""
