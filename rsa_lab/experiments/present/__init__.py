"""Showing results: tables, figures, the report and LaTeX."""
