"""Huge products on the host: two transforms, and Barrett's reduction on top of either."""
