"""Products of huge numbers on the host: two transforms, and Barrett's reduction on top of either."""
