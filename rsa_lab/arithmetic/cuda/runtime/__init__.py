"""The card, its driver, and its memory and streams."""
