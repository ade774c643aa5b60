"""The commands that plan notebooks, run them, and check a machine beforehand."""
