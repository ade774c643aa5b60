"""Our five papers: for each a paper.toml, its published tables, and helpers for its notebook.

The helpers are not public, and change with the notebooks.
"""
