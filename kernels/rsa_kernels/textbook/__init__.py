"""The papers' algorithms as they print them, misprints corrected. Start reading here.

A number is a uint32 array of limbs, least significant first. A product of two limbs plus two more
limbs is at most 2^64 - 1, so a uint64 holds every intermediate value.
"""
