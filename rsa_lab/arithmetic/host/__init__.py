"""What `cpu` and `textbook` share: rows of limbs in memory, and long products."""
