"""The grader run elsewhere: inside Gradescope, in a browser, or on a cluster."""
