"""The little of DER that `cryptography` does not do for us. An element is tag ‖ length ‖ body."""

from collections.abc import Iterator

INTEGER, BIT_STRING, OCTET_STRING, NULL, OBJECT_ID, SEQUENCE = 2, 3, 4, 5, 6, 0x30


def element(tag: int, *parts: bytes) -> bytes:
    size = sum(map(len, parts))
    length = size.to_bytes(max(1, -(-size.bit_length() // 8)))
    return bytes([tag, 0x80 + len(length)] if size > 127 else [tag]) + length + b"".join(parts)


def elements(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The tag and body of each element that `data` begins with, for as long as they are whole."""
    while len(data) > 1:
        start = 2 + max(0, data[1] - 0x80)
        end = start + (int.from_bytes(data[2:start]) if start > 2 else data[1])
        if end > len(data):
            return
        yield data[0], data[start:end]
        data = data[end:]


def body_at(data: bytes, *places: int) -> bytes:
    """The body of the element at each place in turn, inside the last; b"" if there is none."""
    for place in places:
        data = next((body for at, (_, body) in enumerate(elements(data)) if at == place), b"")
    return data
