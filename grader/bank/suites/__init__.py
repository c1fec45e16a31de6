"""The `suite` key: a group whose cases are the tests in a pytest or unittest file."""
