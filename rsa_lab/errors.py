"""The exceptions that more than one layer raises or catches."""


class BackendUnavailable(RuntimeError):
    """A back end cannot run on this machine. The message gives the cause and the cure."""


class NotInvertible(ValueError):
    """Item `index` of a batch shares a factor with its modulus."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.index = index

    def __str__(self) -> str:
        return f"item {self.index} has no inverse: it shares a factor with its modulus"
