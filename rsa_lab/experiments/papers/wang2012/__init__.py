"""Wang et al., 2012: million-bit products and Gentry-Halevi FHE on a GPU."""
