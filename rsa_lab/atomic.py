"""Files that appear whole or not at all."""

import errno
import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

AnyPath: TypeAlias = str | os.PathLike[str]

_MOST_LINKS = 40


def check_target(path: AnyPath, *, overwrite: bool) -> None:
    """Refuse a path that holds something which we may not replace."""
    if Path(path).is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a directory", os.fspath(path))
    if names_a_descriptor(path):  # Replacing the file behind it would lose what `>>` was to keep.
        raise OSError(errno.EINVAL, "An open stream; give a file's own name", os.fspath(path))
    if Path(path).exists() and not Path(path).is_file():
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    if os.path.lexists(path) and not overwrite:
        raise FileExistsError(errno.EEXIST, "File exists", os.fspath(path))


def names_a_descriptor(path: AnyPath) -> bool:
    """Whether it leads through a name such as /dev/stdout or /dev/fd/3."""
    link = Path(path)
    for _ in range(_MOST_LINKS):
        folder = os.path.realpath(link.parent)
        if re.fullmatch(r"/dev/fd|/proc/\d+(/task/\d+)?/fd", folder):
            return True
        if not link.is_symlink():
            break
        link = folder / link.readlink()
    return False


@contextmanager
def draft_of(path: AnyPath, *, overwrite: bool, private: bool = False) -> Iterator[Path]:
    """An empty file beside `path` that takes its name if the block ends well, and else is removed.

    A private file has mode 0600 from the start. Any other keeps the mode of the one it replaces.
    """
    check_target(path, overwrite=overwrite)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".rsa-lab-{secrets.token_hex(8)}.partial")
    try:
        draft.touch(0o600 if private or target.exists() else 0o666, exist_ok=False)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists() and not private:
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        _rename(draft, target, overwrite)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def _rename(draft: Path, target: Path, overwrite: bool) -> None:
    if not overwrite:
        try:
            # Unlike a rename, a link fails if someone has made the target in the meantime.
            return target.hardlink_to(draft)
        except OSError:  # That, or a file system without hard links.
            check_target(target, overwrite=False)
    draft.replace(target)
    return None


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with all of `content`, or leave it as it was. A link is not followed."""
    if path.is_symlink():
        path.unlink()
    with draft_of(path, overwrite=True) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
