"""The transform's machine code, and whether a broken carry in it would be noticed."""

import random
import re

import pytest

import rsa_lab
from rsa_kernels.cuda.build import ptx
from rsa_kernels.cuda.ntt.plan import BLOCK, SPAN
from rsa_lab.arithmetic.cuda import CudaBackend, SelfCheckFailed
from rsa_lab.arithmetic.cuda.ntt import method
from rsa_lab.arithmetic.cuda.ntt.carries import ADD, RIPPLE
from rsa_lab.arithmetic.cuda.ntt.sums import OF_PRODUCTS, OF_ROWS
from rsa_lab.arithmetic.cuda.ntt.transform import BACKWARD, FILL_TWIDDLES, FORWARD
from rsa_lab.arithmetic.stress import stressing_residues
from tests.arithmetic.cuda.emulator import skip_or_fail
from tests.arithmetic.cuda.emulator.ptx import Program
from tests.arithmetic.cuda.sass import MachineCode, disassembler

KERNELS = [FORWARD, BACKWARD, FILL_TWIDDLES, OF_PRODUCTS, OF_ROWS, ADD, RIPPLE]
BALLOT = r"vote\.sync\.ballot\.b32\s+(%r\d+),[^;]*;"
SHUFFLE = r"shfl\.sync\.idx\.b32\s+(%r\d+)[^;]*;"


@pytest.mark.parametrize("card", [(9, 0), (7, 5)], ids=["H100", "T4"])
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_nothing_spills_and_three_blocks_fit_a_multiprocessor(emulator, kernel, card):
    if not disassembler():
        skip_or_fail("nvdisasm is not installed: pip install -e '.[test-cuda]'")
    code = MachineCode.of(kernel, card)
    assert code.attribute("FRAME_SIZE") == 0
    assert 3 * BLOCK * code.attribute("REGCOUNT") <= 65536
    # No local memory, no access to an unknown address space, and no doubles from mixing signs.
    assert not [name for name in code.opcodes if re.match(r"(LDL|STL|LD|ST|DADD|DMUL)\b", name)]


@pytest.mark.parametrize(
    ("kernel", "pattern", "replacement"),
    [
        (ADD, BALLOT, r"mov.b32 \1, 0;"),
        (ADD, SHUFFLE, r"mov.b32 \1, 0;"),
        (RIPPLE, BALLOT, r"mov.b32 \1, -1;"),  # With no votes, it would look back for ever.
    ],
    ids=["ballots of add", "shuffle of add", "ballots of ripple"],
)
def test_no_carry_can_be_lost_unnoticed(emulator, monkeypatch, kernel, pattern, replacement):
    n = 2 ** (5 * 32 * SPAN) - 3
    ring, a = CudaBackend().ring([n]), stressing_residues(n, 24, random.Random(1))
    x, y = ring.from_ints(a), ring.from_ints(a[::-1])
    expected = [(u - v) % n for u, v in zip(a, a[::-1], strict=True)]
    source, survivors = ptx(kernel, (9, 0)).decode(), []

    def is_right(text):
        monkeypatch.setitem(emulator.mutants, str(kernel), Program(text))
        return ring.to_ints(ring.subtract(x, y)) == expected

    assert is_right(source)
    sites = list(re.finditer(pattern, source))
    for site in sites:
        if is_right(source[: site.start()] + site.expand(replacement) + source[site.end() :]):
            survivors.append(site[0])
    assert sites
    assert survivors == []


@pytest.mark.parametrize(
    ("kernel", "pattern", "replacement", "named"),
    [
        (FORWARD, r"\bsubc\.", "sub.", "multiply"),
        (OF_PRODUCTS, r"\bsubc\.", "sub.", "sums of products"),
        (ADD, SHUFFLE, r"mov.b32 \1, 0;", "add"),
    ],
    ids=["forward", "sums", "carries"],
)
def test_a_wrong_kernel_fails_its_self_check_and_stops_the_run(
    emulator, monkeypatch, kernel, pattern, replacement, named
):
    assert rsa_lab.multiply(2, 3, backend="cuda") == 6
    broken = re.sub(pattern, replacement, ptx(kernel, (9, 0)).decode())
    monkeypatch.setitem(emulator.mutants, str(kernel), Program(broken))
    monkeypatch.setattr(method, "checked_devices", set())
    message = f"transform's kernels on .* disagree with gmpy2 in {named}"
    with pytest.raises(SelfCheckFailed, match=message):
        rsa_lab.multiply(2, 3, backend="cuda")
    with pytest.raises(SelfCheckFailed, match=message):
        rsa_lab.mulmod(2, 3, 2**17_000 + 1, backend="cuda")
