"""Plain products, and moduli above MAX_POWER_BITS, on the card."""
