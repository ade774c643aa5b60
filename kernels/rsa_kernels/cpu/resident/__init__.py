"""Arithmetic on batches that stay in lanes, and in working form, from one operation to the next.

Such a batch is a run of vectors, L for every `lanes` items: item i lies in lane i mod lanes of
block i // lanes. The spare lanes of the last block hold some residue that nobody reads. Kernels
take a range of blocks, so that threads can share a batch.

Read in this order: moves, pairwise, chains. The arithmetic itself is that of `lanes`.
"""
