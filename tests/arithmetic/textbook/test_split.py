import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rsa_lab.arithmetic.textbook.split import pipelined, split_binary, split_linear

bases, moduli = st.integers(-(2**300), 2**300), st.integers(1, 2**260)
threads = st.integers(1, 9)


@given(bases, st.integers(0, 3000), moduli, threads)
@example(528733642850100297336123456789018, 100_000, 20, 8)
@example(0, 0, 1, 3)
def test_split_repeated_multiplication_agrees_with_pow(base, exponent, modulus, threads):
    assert split_linear(base, exponent, modulus, threads=threads) == pow(base, exponent, modulus)


@pytest.mark.parametrize("method", [split_binary, pipelined])
@given(base=bases, exponent=st.integers(0, 2**300), modulus=moduli, threads=threads)
@example(base=6, exponent=0, modulus=9, threads=2)
@example(base=6, exponent=1, modulus=9, threads=2)
@example(base=3**600, exponent=2**1024 - 1, modulus=2**1024 - 105, threads=2)
def test_square_and_multiply_on_threads_agrees_with_pow(method, base, exponent, modulus, threads):
    assert method(base, exponent, modulus, threads=threads) == pow(base, exponent, modulus)


def test_repeated_multiplication_refuses_an_exponent_that_it_would_never_finish():
    with pytest.raises(ValueError, match="1,024 bits; use square-and-multiply"):
        split_linear(2, 2**1023, 77, threads=8)


@pytest.mark.parametrize("method", [split_linear, split_binary, pipelined])
def test_a_negative_exponent_is_refused(method):
    with pytest.raises(ValueError, match="must not be negative"):
        method(2, -1, 77, threads=2)
