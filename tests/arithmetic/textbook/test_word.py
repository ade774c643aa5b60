import pytest

from rsa_lab.arithmetic.textbook.word import word_powers


@pytest.mark.parametrize("modulus", [1, 55, 323, 65535])
@pytest.mark.parametrize("exponent", [1, 2, 173, 65537])
@pytest.mark.parametrize("width", [1, 2])
def test_powers_of_words_are_pythons(width, exponent, modulus):
    values = [*range(0, 256**width, 1 if width == 1 else 61), 256**width - 1]
    data = b"".join(value.to_bytes(width) for value in values)
    expected = b"".join(pow(value, exponent, modulus).to_bytes(2) for value in values)
    assert word_powers(data, width, 2, exponent, modulus) == expected


def test_what_does_not_fit_in_a_word_is_refused():
    with pytest.raises(OverflowError):
        word_powers(b"\x10", 1, 1, 2, 323)
    with pytest.raises(ValueError, match="at most 16 bits"):
        word_powers(b"\1", 1, 2, 3, 65537)
    with pytest.raises(ValueError, match="whole blocks"):
        word_powers(b"\1", 2, 2, 3, 323)
