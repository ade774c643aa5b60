"""Where compiled kernels, and other things that are slow to make, are kept between processes."""

import hashlib
import os
import tempfile
from functools import cache
from pathlib import Path


def cache_folder(*parts: str) -> Path | None:
    """A writable folder under $RSA_LAB_CACHE or the user's cache, or None if there is none."""
    try:
        root = os.environ.get("RSA_LAB_CACHE") or (
            Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rsa-lab"
        )
        folder = Path(root, *parts)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # Path.home() raises RuntimeError where there is no home.
        return None
    return folder


@cache
def source_digest(folder: Path) -> str:
    """A hash of the kernel sources in `folder` and in each package above it.

    Numba checks only a kernel's own file, and would return old code after a callee changed.
    """
    digest = hashlib.sha256()
    if folder != Path(__file__).parent and folder != folder.parent:
        digest.update(source_digest(folder.parent).encode())
    for path in sorted(folder.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
