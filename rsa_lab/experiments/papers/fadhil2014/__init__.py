"""Fadhil and Younis (2014): Montgomery RSA, sequential, multithreaded and on a GPU."""
