"""Moduli short enough for a warp's registers."""
