"""YAML files to typed records, with the place of every mistake."""
