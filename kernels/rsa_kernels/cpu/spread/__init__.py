"""Exponentiation with one number spread across the lanes. Read power; dot is LLVM code."""
