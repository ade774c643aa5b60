import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsa_lab import from_limbs, to_limbs


@pytest.mark.parametrize("limb_bits", [1, 8, 29, 32, 33, 52, 64])
@given(st.lists(st.integers(0, 2**300 - 1), max_size=5))
def test_limbs_are_the_digits_and_convert_back(limb_bits, values):
    limbs = -(-300 // limb_bits)
    rows = to_limbs(values, limbs=limbs, limb_bits=limb_bits)
    base = 2**limb_bits
    assert rows.tolist() == [[x // base**i % base for i in range(limbs)] for x in values]
    assert rows.flags.c_contiguous
    assert rows.flags.writeable
    assert from_limbs(rows, limb_bits=limb_bits) == values


def test_a_single_integer_is_a_single_row_of_the_limbs_it_needs():
    row = to_limbs(2**64 + 5)
    assert (row.dtype, row.tolist()) == (np.uint32, [5, 0, 1])
    assert from_limbs(row) == 2**64 + 5
    assert to_limbs(0).tolist() == [0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: to_limbs([1, -1]), ValueError, r"values\[1\] is negative"),
        (lambda: to_limbs([1, 2**64], limbs=2), ValueError, r"values\[1\] has 65 bits"),
        (lambda: to_limbs(1, limb_bits=65), ValueError, "from 1 to 64"),
        (lambda: from_limbs([[0, 2**32]]), ValueError, r"limb at \[0, 1\] .* carry"),
        (lambda: from_limbs([-1]), ValueError, r"limb at \[0\]"),
        (lambda: from_limbs([1.0]), TypeError, "float64"),
    ],
)
def test_a_mistake_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
