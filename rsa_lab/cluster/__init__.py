"""Work shared among MPI ranks. The calling process launches them and never joins them."""
