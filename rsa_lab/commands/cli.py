"""The `rsa-lab` command: parsing and dispatch.

Each module in COMMANDS has `add_commands(subparsers)`, whose parsers set `command` to a function
from the parsed arguments to an exit status (None is 0). Only the chosen module is imported.
"""

import argparse
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from rsa_lab.errors import BackendUnavailable

COMMANDS = {
    "rsa_lab.experiments.runner.commands": ("reproduce", "report", "clean", "doctor", "init"),
    "rsa_lab.experiments.bench.command": ("bench",),
    "rsa_lab.commands.file_commands": ("keygen", "encrypt", "decrypt"),
    "rsa_lab.commands.compile_command": ("compile",),
}
FAILURE, MISTAKE = 1, 2
_MISTAKES = (
    ValueError,
    BackendUnavailable,
    FileExistsError,
    FileNotFoundError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def main(arguments: Sequence[str] | None = None) -> int:
    """A user's mistake gives one line on stderr and status 2; work that fails, status 1."""
    words = _join_lists(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        parsed = _parser(words[0]).parse_args(words)
        return int(parsed.command(parsed) or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        print(f"rsa-lab: {_one_line(error)}", file=sys.stderr)
        return MISTAKE if isinstance(error, _MISTAKES) else FAILURE


def _parser(command: str) -> argparse.ArgumentParser:
    parser = _Parser(prog="rsa-lab", description="Reproduce five papers on parallel RSA and FHE.")
    parser.add_argument("--version", action="version", version=f"rsa-lab {version('rsa-lab')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in [m for m, names in COMMANDS.items() if command in names] or COMMANDS:
        import_module(module).add_commands(subparsers)
    return parser


def _join_lists(words: Sequence[str]) -> list[str]:
    """Put back together a list such as [1024, 2048] that the shell split at its spaces."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"\[[^\]]*,", joined[-1]):
            joined[-1] += word
        else:
            joined.append(word)
    return joined


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).split()) or type(error).__name__
