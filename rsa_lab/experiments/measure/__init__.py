"""Taking timings: what is timed, on what, and the columns that come of it."""
