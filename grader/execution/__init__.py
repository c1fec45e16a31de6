"""Running code in workers, and turning what they report into verdicts."""
