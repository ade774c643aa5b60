"""The emulator's mma against NumPy, with fragments cut as the PTX manual's figures show them."""

import numpy as np
import pytest

from tests.arithmetic.cuda.emulator.ptx import KernelFault, Program, UnknownInstruction

pytestmark = pytest.mark.usefixtures("emulator")

# A lane has twelve words: four of C, which D replaces, four of A, and two of B.
FRAME = """
.entry kernel(.param .u64 words) {{
    ld.param.u64 %rd1, [words];  mov.u32 %r0, %tid.x;  mad.wide.u32 %rd2, %r0, 48, %rd1;
    ld.global.v4.u32 {{%r1, %r2, %r3, %r4}}, [%rd2];
    ld.global.v4.u32 {{%r5, %r6, %r7, %r8}}, [%rd2+16];
    ld.global.v2.u32 {{%r9, %r10}}, [%rd2+32];  {before}
    mma.sync.aligned.m16n8k{depth}.row.col.s32.u8.u8.s32
        {{%r1, %r2, %r3, %r4}}, {operands}, {{%r1, %r2, %r3, %r4}};
    st.global.v4.u32 [%rd2], {{%r1, %r2, %r3, %r4}};  ret;
}}"""
OPERANDS = {16: "{%r5, %r6}, {%r9}", 32: "{%r5, %r6, %r7, %r8}, {%r9, %r10}"}


def run(words, depth, operands, before=""):
    start, source = words.ctypes.data, FRAME.format(depth=depth, operands=operands, before=before)
    return Program(source).run(1, 32, [start], [(start, start + words.nbytes)])


def quarters(matrix):
    """An 8 × 16 block of bytes is one register: a row for each four lanes, a word for each lane."""
    blocks = [block for half in np.hsplit(matrix, 2) for block in np.vsplit(half, len(half) // 8)]
    return np.stack([block.copy().view(np.uint32).ravel() for block in blocks], axis=1)


def accumulators(matrix):
    return np.hstack([half.reshape(32, 2) for half in np.vsplit(matrix, 2)])


@pytest.mark.parametrize("depth", OPERANDS)
def test_mma_multiplies_matrices(depth):
    source = np.random.default_rng(depth)
    a, b = (source.integers(256, size=shape, dtype=np.uint8) for shape in [(16, 32), (32, 8)])
    c, words = source.integers(2**30, size=(16, 8)), np.zeros((32, 12), np.uint32)
    words[:, :10] = np.hstack([accumulators(c), quarters(a), quarters(b.T)])
    run(words, depth, OPERANDS[depth])
    assert (words[:, :4] == accumulators(a[:, :depth].astype(int) @ b[:depth] + c)).all()


def test_mma_needs_the_whole_warp_and_the_right_registers():
    words = np.zeros((32, 12), np.uint32)
    with pytest.raises(KernelFault, match="DIVERGENT_WARP"):
        run(words, 32, OPERANDS[32], "setp.eq.s32 %p1, %r0, 5; @%p1 ret;")
    with pytest.raises(UnknownInstruction):
        run(words, 32, OPERANDS[16])


def test_dynamic_shared_memory_follows_the_static_and_ends_where_the_launch_says():
    program = Program("""
        .extern .shared .align 16 .b8 late[];
        .entry kernel() {
            .shared .align 4 .b8 early[4];
            mov.u32 %r1, late;  st.shared.v4.u32 [%r1+16], {%r1, %r1, %r1, %r1};  ret;
        }""")
    assert program.run(1, 1, [], [], 32) == 6
    with pytest.raises(KernelFault, match="OUT_OF_BOUNDS"):
        program.run(1, 1, [], [], 31)
