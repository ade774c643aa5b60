"""The commands `keygen`, `encrypt` and `decrypt`."""

import argparse
import errno
import getpass
import signal
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rsa_lab.arithmetic.choice import BACKEND_NAMES
from rsa_lab.atomic import check_target, draft_of, names_a_descriptor
from rsa_lab.cluster.errors import ClusterError, RankFailed
from rsa_lab.cluster.files import FileJob
from rsa_lab.schemes import key_forms
from rsa_lab.schemes.container import MIN_KEY_BITS, ContainerError
from rsa_lab.schemes.keys.decoding import KeyFileError, PasswordNeeded
from rsa_lab.schemes.keys.generation import MAX_BITS, generate_key
from rsa_lab.schemes.keys.reading import parse_key, read_small_file
from rsa_lab.schemes.rsa import PrivateKey, PublicKey
from rsa_lab.text import UNICODE, as_text


def add_commands(commands: Any) -> None:
    """Add the three commands to the subparsers of `rsa-lab`."""
    keygen = commands.add_parser("keygen", help="make a key pair: KEY and KEY.pub")
    keygen.add_argument("key", metavar="KEY", type=Path, help="the private key's file")
    keygen.add_argument("--bits", metavar="N", type=int, default=2048, help="default: 2048")
    keygen.set_defaults(command=_keygen)
    encrypt = commands.add_parser("encrypt", help="encrypt a file with RSA-OAEP")
    decrypt = commands.add_parser("decrypt", help="decrypt a file that `encrypt` made")
    for parser, kind in [(encrypt, "a public or private key"), (decrypt, "a private key")]:
        parser.add_argument("source", metavar="IN", type=Path)
        parser.add_argument("target", metavar="OUT", type=Path)
        parser.add_argument("--key", type=Path, required=True, help=f"a file with {kind}")
        parser.add_argument("--ranks", metavar="N", type=int, help="share the work over MPI ranks")
        parser.add_argument("--backend", choices=BACKEND_NAMES, default="auto")
        parser.set_defaults(command=_convert, decrypting=parser is decrypt)
    for parser in (keygen, encrypt, decrypt):
        parser.add_argument(
            "--password-file", metavar="F", type=Path, help="its first line is the key's password"
        )
        parser.add_argument("--force", action="store_true", help="replace an existing file")


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let SIGTERM and a hang-up unwind the stack as Ctrl-C does, which removes drafts and ranks."""
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@_unwinding_on_signals()
def _keygen(options: argparse.Namespace) -> None:
    if not MIN_KEY_BITS <= options.bits <= MAX_BITS:
        raise ValueError(f"--bits must be from {MIN_KEY_BITS} to {MAX_BITS:,}, not {options.bits}")
    private_path, public_path = options.key, Path(f"{options.key}.pub")
    for path in (private_path, public_path):
        _check_output(path, options.force, {"the password file": options.password_file})
    password = _passwords(options.password_file)[0] if options.password_file else None
    # Both drafts are complete before either takes its name, so a full disk cannot split the pair.
    with (
        draft_of(public_path, overwrite=options.force) as public,
        draft_of(private_path, overwrite=options.force, private=True) as private,
    ):
        key = generate_key(options.bits)
        public.write_bytes(key_forms.public_bytes(key.n, key.e, "spki"))
        numbers = key.n, key.e, key.d, key.primes
        private.write_bytes(key_forms.private_bytes(*numbers, "pkcs8", password))
    print(f"private key of {options.bits} bits in {private_path}, public key in {public_path}")


@_unwinding_on_signals()
def _convert(options: argparse.Namespace) -> None:
    inputs = {
        "the input": options.source,
        "the key": options.key,
        "the password file": options.password_file,
    }
    _check_streams({role: path for role, path in inputs.items() if path})
    _check_output(options.target, options.force, inputs)
    key = _unlocked_key(options.key, options.password_file)
    if options.decrypting and not isinstance(key, PrivateKey):
        raise ValueError(f"{options.key} is a public key, and decrypting needs the private one")
    job = FileJob(key if options.decrypting else key.public_key, options.source, options.backend)
    size = options.source.stat().st_size or None
    try:
        with tqdm(total=size, unit="B", unit_scale=True, disable=None, leave=False) as bar:
            job.run(
                options.target, ranks=options.ranks, overwrite=options.force, progress=bar.update
            )
    except ContainerError as error:
        raise ValueError(f"{options.source} {error}") from None
    except RankFailed:
        raise
    except ClusterError as error:  # No work has failed: --ranks asked for what cannot be had.
        raise ValueError(str(error)) from None


def _check_streams(inputs: dict[str, Path]) -> None:
    """Refuse one stream in two roles: the first to read it would leave nothing for the other."""
    for (role, path), (other_role, other) in combinations(inputs.items(), 2):
        rereadable = path.is_file() and not (names_a_descriptor(path) and names_a_descriptor(other))
        if path.samefile(other) and not (rereadable or path.is_dir()):
            raise ValueError(
                f"{role} and {other_role} are both read from {path}, which can be read only "
                "once; put one of them in a file"
            )


def _check_output(path: Path, force: bool, inputs: dict[str, Path | None]) -> None:
    """Refuse, before any work, an output that would cost the user a file."""
    for role, other in inputs.items():
        if other and path.exists() and path.samefile(other):
            raise ValueError(f"{path} is {role} itself; choose another name for the output")
    try:
        check_target(path, overwrite=force)
    except FileExistsError:
        raise ValueError(f"{path} exists; give --force to replace it") from None
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        raise ValueError(f"{path}: {error.strerror}") from None


def _unlocked_key(path: Path, password_file: Path | None) -> PublicKey | PrivateKey:
    *passwords, last = _passwords(password_file) if password_file else [None]
    unlock = partial(parse_key, read_small_file(path), name=str(path))  # It may be a pipe.
    for password in passwords:
        with suppress(KeyFileError):
            return unlock(password)
    try:
        return unlock(last)
    except PasswordNeeded as error:
        if not sys.stdin.isatty():
            raise ValueError(f"{error}; give --password-file") from None
    return unlock(getpass.getpass(f"Password for {path}: "))


def _passwords(path: Path) -> Sequence[bytes]:
    """What the file's first line may stand for. A new key is locked with the first of them.

    That one is UTF-8 if the file is Unicode text, and otherwise the bytes as they are. Spaces
    count, as they do for OpenSSL, but an editor may have added them.
    """
    content = read_small_file(path)
    readings = [as_text(content, UNICODE).encode() or content, as_text(content).encode()]
    # Release 0.1.0 locked keys with these if a byte-order mark was followed by broken text.
    readings += [content.removeprefix(BOM_UTF8), content.decode("utf-16", "replace").encode()]
    lines = [b"".join(reading.splitlines()[:1]) for reading in readings]
    if not all(lines[:2]):
        raise ValueError(f"{path}: the first line, which must be the password, is empty")
    return [*filter(None, dict.fromkeys(each for line in lines for each in (line, line.strip())))]
