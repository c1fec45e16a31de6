"""Files on disk: reading text and YAML, writing safely, and knowing what has changed."""
