"""A notebook while it runs: where it writes, and which of its results are still current."""
