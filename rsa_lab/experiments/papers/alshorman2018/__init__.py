"""Al-Shorman and Qatawneh, 2018: a file's blocks over MPI ranks."""
