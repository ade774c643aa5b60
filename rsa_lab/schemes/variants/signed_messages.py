"""Sign, then encrypt: eqs. 1 and 2 of Ayub et al., and the reblocking problem that they leave.

A signature lies below the sender's modulus. If that is the larger one, encryption may reduce the
signature and lose the message. Applying the smaller modulus first (Kohnfelder, 1978) loses none.
This is raw RSA, and insecure.
"""

from collections.abc import Sequence

from rsa_lab.arithmetic.ring import Backend
from rsa_lab.schemes.rsa import PrivateKey, PublicKey


def sign_and_encrypt(
    messages: Sequence[int],
    sender: PrivateKey,
    receiver: PublicKey,
    *,
    as_printed: bool = False,
    backend: str | Backend = "auto",
) -> list[int]:
    """Messages below both moduli under both keys: the smaller first, unless `as_printed`."""
    for index, message in enumerate(messages):
        if not 0 <= message < min(sender.n, receiver.n):
            raise ValueError(f"messages[{index}] is not in [0, n) for the smaller modulus")
    if as_printed or sender.n <= receiver.n:
        signatures = sender.decrypt_raw(messages, backend=backend)
        return receiver.encrypt_raw([s % receiver.n for s in signatures], backend=backend)
    return sender.decrypt_raw(receiver.encrypt_raw(messages, backend=backend), backend=backend)


def decrypt_and_verify(
    ciphertexts: Sequence[int],
    sender: PublicKey,
    receiver: PrivateKey,
    *,
    as_printed: bool = False,
    backend: str | Backend = "auto",
) -> list[int]:
    """Undo `sign_and_encrypt`. Only the reader can tell a forged message from a sensible one."""
    if as_printed or sender.n <= receiver.n:
        signatures = receiver.decrypt_raw(ciphertexts, backend=backend)
        return sender.encrypt_raw([s % sender.n for s in signatures], backend=backend)
    inner = sender.encrypt_raw(ciphertexts, backend=backend)
    return receiver.decrypt_raw([c % receiver.n for c in inner], backend=backend)
