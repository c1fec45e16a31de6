"""Slips made on purpose in right code, to see whether some tests would notice them."""
