"""How the calling process and the ranks talk: a line a message, through the launcher's pipes.

Every launcher forwards its standard input to rank 0 and collects all ranks' output, whatever host
they are on. So a private key touches no command line, no environment and no disk.
"""

import base64
import pickle
from typing import Any

_MARK = b"@rsa-lab@"
BEGUN = b"@rsa-lab-begun@"
"""Each rank's first line: the launcher has started it."""
LOADED = b"@rsa-lab-loaded@"
"""Its second: it has loaded Python and the libraries, and now looks for the other ranks."""


def encode(message: Any) -> bytes:
    return _MARK + base64.b64encode(pickle.dumps(message)) + b"\n"


def decode(line: bytes) -> Any:
    """The message in a line, after any label that a launcher has added; None if there is none."""
    _, mark, payload = line.partition(_MARK)
    return pickle.loads(base64.b64decode(payload)) if mark and line.endswith(b"\n") else None
