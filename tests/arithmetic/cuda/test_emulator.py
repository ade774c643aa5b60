"""The emulator itself: it computes what PTX means, and objects where a card would misbehave."""

import random

import numpy as np
import pytest

from tests.arithmetic.cuda.emulator.ptx import KernelFault, Program, UnknownInstruction

pytestmark = pytest.mark.usefixtures("emulator")

# Each thread has a word of 64 bits at %rd2. It is loaded into %rd3, and %rd3 is stored back.
FRAME = """
.entry kernel(.param .u64 words) {{
    .shared .align 8 .b8 cells[512];
    ld.param.u64 %rd1, [words];  mov.u32 %r1, %tid.x;  mad.wide.u32 %rd2, %r1, 8, %rd1;
    ld.global.u64 %rd3, [%rd2];  {body}  st.global.u64 [%rd2], %rd3;  ret;
}}"""
REVERSE = """
    mov.u32 %r2, cells;  mad.lo.s32 %r3, %r1, 8, %r2;  st.shared.u64 [%r3], %rd3;  {barrier}
    mad.lo.s32 %r4, %r1, -8, %r2;  ld.shared.u64 %rd3, [%r4+504];"""
WORDS = [0, 1, 2**63, 2**64 - 1, *(random.Random(i).getrandbits(64) for i in range(60))]


def run(body):
    words = np.array(WORDS, np.uint64)
    start = words.ctypes.data
    Program(FRAME.format(body=body)).run(1, len(words), [start], [(start, start + words.nbytes)])
    return words.tolist()


def signed(x):
    return x - (x >> 63 << 64)


@pytest.mark.parametrize(
    ("body", "meaning"),
    [
        ("mul.hi.u64 %rd3, %rd3, %rd3;", lambda x: x * x >> 64),
        ("mul.hi.s64 %rd3, %rd3, -3;", lambda x: signed(x) * -3 >> 64),
        ("shr.s64 %rd3, %rd3, 70;", lambda x: signed(x) >> 70),
        ("shl.b64 %rd3, %rd3, 64;", lambda x: 0),
        ("rem.u64 %rd3, %rd3, 1009;", lambda x: x % 1009),
        ("min.s64 %rd3, %rd3, 5;", lambda x: min(signed(x), 5)),
        (
            "cvt.u32.u64 %r2, %rd3; cvt.s64.s32 %rd3, %r2;",
            lambda x: signed(x << 32 & 2**64 - 1) >> 32,
        ),
        ("add.cc.u64 %rd4, %rd3, %rd3; addc.u64 %rd3, %rd4, 0;", lambda x: 2 * x + (x >> 63)),
        ("sub.cc.u64 %rd4, 1, %rd3; subc.u64 %rd3, 0, 0;", lambda x: -(x > 1)),
        ("mov.b64 {%r2, %r3}, %rd3; mov.b64 %rd3, {%r3, %r2};", lambda x: x << 32 | x >> 32),
        (
            "setp.lt.s64 %p1, %rd3, 0; @!%p1 bra $end; neg.s64 %rd3, %rd3; $end:",
            lambda x: abs(signed(x)),
        ),
    ],
)
def test_arithmetic_on_64_bits(body, meaning):
    assert run(body) == [meaning(x) % 2**64 for x in WORDS]


@pytest.mark.parametrize(
    ("shuffle", "source"),
    [
        ("idx.b32 %r2, %r1, 3, 6175", lambda i: i // 8 * 8 + 3),
        ("up.b32 %r2, %r1, 1, 0", lambda i: i - (i % 32 > 0)),
        ("down.b32 %r2, %r1, 2, 31", lambda i: i + 2 * (i % 32 < 30)),
        ("bfly.b32 %r2, %r1, 5, 31", lambda i: i ^ 5),
    ],
)
def test_shuffles_read_the_right_lane(shuffle, source):
    assert run(f"shfl.sync.{shuffle}, -1; cvt.u64.u32 %rd3, %r2;") == list(map(source, range(64)))


@pytest.mark.parametrize("marks", [".ptr .align 1", ".ptr .global .align 8"])
def test_a_parameter_may_be_marked_as_a_pointer(marks):
    source = FRAME.format(body="").replace(".u64 words", f".u64 {marks} words")
    assert Program(source).parameters == ["words"]


def test_warps_meet_at_a_barrier():
    assert run(REVERSE.format(barrier="bar.sync 0;")) == WORDS[::-1]


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (REVERSE.format(barrier=""), "SHARED_MEMORY_RACE"),
        ("ld.global.u64 %rd3, [%rd2+8];", "OUT_OF_BOUNDS"),
        ("ld.global.v2.u64 {%rd3, %rd4}, [%rd2];", "MISALIGNED"),
        ("setp.eq.s32 %p1, %r1, 5; @%p1 ret; vote.sync.any.pred %p2, %p1, -1;", "DIVERGENT_WARP"),
        ("shfl.sync.idx.b32 %r2, %r1, 0, 31, 15;", "DIVERGENT_WARP"),
    ],
)
def test_what_is_undefined_on_a_card_is_a_fault(body, fault):
    with pytest.raises(KernelFault, match=fault):
        run(body)


@pytest.mark.parametrize(
    "body", ["add.f32 %r2, %r1, %r1;", "add.sat.s32 %r2, %r1, 1;", "mov.u32 %r2, %tid.y;"]
)
def test_an_unknown_instruction_is_an_error(body):
    with pytest.raises(UnknownInstruction):
        run(body)
