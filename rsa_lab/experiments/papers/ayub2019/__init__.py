"""Ayub, Onik and Smith, 2019: one exponent split across threads."""
