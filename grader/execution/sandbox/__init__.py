"""Start, confine, talk to and end workers.

The fork server imports this package, so this file imports nothing.
"""
