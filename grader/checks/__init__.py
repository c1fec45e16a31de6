"""What a function is held to besides its cases."""
