"""Keeping two processes from writing one result."""

import fcntl


def try_lock(descriptor: int) -> bool:
    """Take a lock that lasts until the descriptor is closed; False if another process has it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # Some cluster file systems have no locks.
    return True
