"""A run on disk: its files, and reading them back."""
