"""What can go wrong with ranks."""


class ClusterError(RuntimeError):
    """Ranks cannot be started here. The message gives the cause and the cure, in one line."""


class RankFailed(ClusterError):
    """A rank raised an exception, which is then this one's cause, or was killed."""
