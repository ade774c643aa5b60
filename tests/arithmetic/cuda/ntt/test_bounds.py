"""The bound that makes the GPU's products exact, and the constants that its kernels assume."""

import numpy as np
import pytest

from rsa_kernels.cuda.ntt.plan import GENERATOR, PRIME, Plan, shortest_plan
from rsa_lab.arithmetic.cuda import CudaBackend, rows
from rsa_lab.arithmetic.cuda.ntt import sums
from rsa_lab.arithmetic.cuda.ntt.carries import Numbers, carried
from rsa_lab.arithmetic.cuda.ntt.method import TERMS_AT_ONCE
from rsa_lab.arithmetic.cuda.ntt.transform import forward
from rsa_lab.arithmetic.cuda.runtime.device import current_device
from rsa_lab.arithmetic.job import MAX_POWER_BITS, MAX_PRODUCT_BITS
from rsa_lab.arithmetic.limbs import limb_count, pack_ints


def test_the_small_roots_are_the_powers_of_two_that_the_butterflies_shift_by():
    assert pow(GENERATOR, (PRIME - 1) // 8, PRIME) == 2**24
    assert pow(2**24, 4, PRIME) == PRIME - 1


def test_the_papers_product_has_the_papers_transform():
    assert shortest_plan(786_432, 786_432) == Plan(levels=16, width=24)
    assert shortest_plan(786_432, 786_432, terms=512) == Plan(levels=17, width=16)


def test_every_modulus_has_a_plan_for_sums_within_the_stated_memory():
    for bits in np.geomspace(MAX_POWER_BITS + 1, MAX_PRODUCT_BITS, 500).astype(int).tolist():
        plan = shortest_plan(bits, bits, TERMS_AT_ONCE)
        digits = -(-bits // plan.width)
        assert TERMS_AT_ONCE * digits * (2**plan.width - 1) ** 2 < PRIME
        assert 2 * digits - 1 <= plan.points <= CudaBackend.prepared_growth * bits / 64


def test_a_sum_that_no_transform_holds_is_refused():
    with pytest.raises(ValueError, match="no transform adds 1,024 products"):
        shortest_plan(MAX_PRODUCT_BITS, MAX_PRODUCT_BITS, terms=1024)


def test_all_ones_are_exact_at_the_bound_and_wrong_one_term_past_it(gpu):
    plan, bits = Plan(levels=11, width=24), 24 * 1024
    most, ones = plan.most_terms(bits, bits), 2**bits - 1
    numbers = rows.upload(current_device(), pack_ints([ones] * 9, limb_count(bits)))
    points, counts = forward(Numbers.of(numbers), plan), [most, most + 1]
    chosen = (np.arange(81) < np.array(counts)[:, None]).reshape(2, 9, 9)
    totals = carried(sums.of_products(points, points, chosen), limb_count(2 * bits + 32))
    found = rows.to_ints(totals)
    assert [x == n * ones**2 for x, n in zip(found, counts, strict=True)] == [True, False]
