"""A scored function, put into words for its student."""
