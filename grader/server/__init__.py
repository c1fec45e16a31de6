"""The pages that are served."""
