"""The records that the packages exchange: plans, submissions, results and errors."""
