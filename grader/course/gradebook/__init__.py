"""From saved results to the course's records: staff's adjustments, and files for the LMS."""
