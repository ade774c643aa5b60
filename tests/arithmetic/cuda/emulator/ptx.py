"""Decodes a kernel's PTX for machine.c, and runs it. What it does not know is an error."""

import ctypes
import re
from functools import cache

import numpy as np

from tests.arithmetic.cuda.emulator.native import SOURCES, library_path


def _enumeration(name):
    return re.findall(r"\w+", re.search(rf"enum {name} {{(.*?)}}", SOURCES[1].read_text(), re.S)[1])


OPERATIONS, FAULTS, FIXED = map(_enumeration, ("Operation", "Fault", "Fixed"))
BASES = {"shared": 1 << 24, "local": 2 << 24}
SPECIAL = {"%tid.x": "THREAD", "%ctaid.x": "BLOCK", "%laneid": "LANE"}
SHUFFLES = ["idx", "up", "down", "bfly"]
JUNK = 0xA5A5A5A5
INTEGER = r"(?:[bsu](?:8|16|32|64)|pred)"


class UnknownInstruction(NotImplementedError):
    pass


class KernelFault(RuntimeError):
    pass


class Program:
    """One kernel with a one-dimensional grid."""

    def __init__(self, source):
        source = re.sub(r"//.*", "", source)
        header, _, body = source.partition(".entry")[2].partition("{")
        self.parameters = re.findall(
            r"\.param \.u64 (?:\.ptr (?:\.global )?\.align \d+ )?(\w+)", header
        )
        if len(self.parameters) != header.count(".param"):
            raise UnknownInstruction("every parameter must have 64 bits")
        self._slots = {name: slot for slot, name in enumerate(FIXED)}
        self._initial = [0] * len(FIXED)
        self._symbols, self._sizes = {}, dict.fromkeys(BASES, 0)
        self._code, self._fragments, self._text, labels = [], [], [], {}
        variable = r"\.(shared|local) \.align (\d+) \.[bsu](\d+)\s+([\w$]+)(?:\[(\d+)\])?"
        # Dynamic shared memory is an array with no length, and comes after the rest.
        variables = re.findall(variable, source.replace("[]", "[0]"))
        for space, alignment, bits, name, length in sorted(variables, key=lambda v: v[-1] == "0"):
            start = -(-self._sizes[space] // int(alignment)) * int(alignment)
            self._symbols[name] = BASES[space] + start
            self._sizes[space] = start + int(bits) // 8 * int(length or 1)
        for label, statement in re.findall(r"([\w$]+):|([@.a-z][^;]*);", body):
            if label:
                labels[label] = len(self._code)
            elif not statement.startswith((".reg", ".local", ".shared", ".pragma")):
                self._decode(" ".join(statement.split()))
        for instruction in self._code:
            instruction[-1] = labels.get(instruction[-1], instruction[-1])
        self._code = np.array(self._code, np.int64)
        self._fragments = np.array(self._fragments, np.int64)

    def run(self, blocks, threads, arguments, ranges, dynamic_shared_bytes=0):
        """Run the grid, and return how many instructions its warps executed.

        `ranges` are the (start, end) addresses of the global memory that it may use.
        """
        initial = np.array(self._initial, np.uint64)
        given = {"%ntid.x": threads, "%nctaid.x": blocks}
        for name, value in (given | dict(zip(self.parameters, arguments, strict=True))).items():
            if name in self._slots:
                initial[self._slots[name]] = value % 2**64
        sizes = self._sizes["shared"] + dynamic_shared_bytes, self._sizes["local"]
        launch = np.array([blocks, threads, len(initial), *sizes, len(ranges), 0, 0], np.int64)
        arrays = launch, self._code, self._fragments, initial, np.array(ranges, np.uint64)
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
        if fault := ctypes.CDLL(library_path()).run_grid(*pointers):
            raise KernelFault(f"{FAULTS[fault]} at `{self._text[launch[-1]]}`")
        return int(launch[-2])

    def _slot(self, operand, bits):
        """The register that holds an operand. Constants get one each; the rest start as junk."""
        name, value = SPECIAL.get(operand, operand), self._symbols.get(operand)
        if name in self._slots:
            return self._slots[name]
        if re.fullmatch(r"-?(0x[0-9a-fA-F]+|\d+)U?", operand):
            value = int(operand.rstrip("U"), 0) % 2**bits
        if value is not None:
            name = value
        elif not re.fullmatch(r"%(p|r|rs|rd)\d+|%SPL?|%n(tid|ctaid)\.x|\w+", name):
            raise UnknownInstruction(f"operand {operand}")
        if name not in self._slots:
            self._slots[name] = len(self._initial)
            self._initial.append(value if value is not None else JUNK % 2 ** min(bits, 32))
        return self._slots[name]

    def _decode(self, text):
        negated, guard, opcode, rest = re.fullmatch(r"(?:@(!?)(\S+) )?(\S+) ?(.*)", text).groups()
        operands = [part.strip() for part in re.findall(r"\s*{.*?}|[^,]+", rest)]
        kind = opcode.rpartition(".")[2]
        width = _bits(kind) if re.fullmatch(INTEGER, kind) else 32

        def emit(operation, *names, bits=width, out=None, signed=kind[0] == "s", extra=0):
            if operation == "mma":
                self._fragments.append([extra, *(self._slot(name, 32) for name in names)])
                names, extra = (), len(self._fragments) - 1
            slots = [self._slot(name, max(bits, out or 0) if at == 3 else bits)
                     for at, name in enumerate(names)]  # fmt: skip
            condition = self._slot(guard, 1) if guard else 0, bool(negated)
            head = OPERATIONS.index(operation.upper()), bits, out or bits, signed, *condition
            self._code.append([*head, *slots, *[0] * (5 - len(slots)), extra])
            self._text.append(text)

        decoder, fields = _decoder(opcode)
        decoder(emit, operands, *fields)


@cache
def _decoder(opcode):
    for pattern, decoder in DECODERS:
        if match := re.fullmatch(pattern, opcode):
            return decoder, match.groups()
    raise UnknownInstruction(opcode)


def _bits(kind):
    return 1 if kind == "pred" else int(kind[1:])


def _register_bits(name):
    return 16 if name.startswith("%rs") else 64 if name.startswith(("%rd", "%SP")) else 32


def _memory(emit, operands, operation, kind):
    values, address = operands if operation == "ld" else reversed(operands)
    base, _, offset = address.strip("[]").partition("+")
    values, size = re.findall(r"[^{},\s]+", values), _bits(kind) // 8
    for index, value in enumerate(values):
        alignment = str(size if index else size * len(values))
        names = (value, base, "0") if operation == "ld" else ("0", base, value)
        extra = int(offset or 0) + index * size
        emit(operation, *names, alignment, out=_register_bits(value), extra=extra)


def _move(emit, operands, kind):
    """A plain move, or one that splits a register in two or joins two."""
    target, source = (re.findall(r"[^{},\s]+", operand) for operand in operands)
    half = _bits(kind) // 2
    if len(target) == len(source) == 1:
        emit("mov", *operands)
    elif len(target) == 2:
        emit("mov", target[0], *source, out=half)
        emit("shr", target[1], *source, str(half), out=half)
    elif len(source) == 2:
        emit("bfi", *target, source[1], source[0], str(half), str(half))
    else:
        raise UnknownInstruction(f"mov {operands}")


def _carry(emit, operands, name, reads, half, writes):
    emit(f"{name}{(half or '.')[1:]}c", *operands, extra=bool(reads) + 2 * bool(writes))


def _shuffle(emit, operands, mode):
    *names, mask = operands
    emit("shfl", names[0].partition("|")[0], *names[1:], mask, extra=SHUFFLES.index(mode))


def _vote(emit, operands, mode):
    target, condition, mask = operands
    emit("ballot", target if mode == "ballot" else "votes", condition, "0", "0", mask, bits=32)
    if mode != "ballot":
        comparison = (
            ("ne", target, "votes", "0") if mode == "any" else ("eq", target, "votes", "-1")
        )
        emit(*comparison, bits=32, out=1)


def _matrix_product(emit, operands, depth):
    d, a, b, c = (re.findall(r"[^{},\s]+", operand) for operand in operands)
    if [len(d), len(a), len(b), len(c)] != [4, int(depth) // 8, int(depth) // 16, 4]:
        raise UnknownInstruction(f"mma {operands}")
    emit("mma", *d, *[*a, "0", "0"][:4], *[*b, "0"][:2], *c, extra=int(depth))


def _convert(emit, operands, to, source):
    emit("mov", *operands, out=_bits(to))
    if to[0] == "s" and _register_bits(operands[0]) > _bits(to):
        wide = _register_bits(operands[0])
        emit("mov", operands[0], operands[0], bits=_bits(to), out=wide, signed=True)


DECODERS = [
    (rf"(add|sub|div|rem|min|max|abs|and|or|xor|shl|shr|selp|bfi|brev)\.{INTEGER}",
     lambda emit, operands, name: emit(name, *operands)),
    (r"bfe\.u(?:32|64)", lambda emit, operands: emit("bfe", *operands)),
    (r"(popc|clz)\.b(?:32|64)", lambda emit, operands, name: emit(name, *operands, out=32)),
    (rf"neg\.{INTEGER}", lambda emit, operands: emit("sub", operands[0], "0", operands[1])),
    (rf"not\.{INTEGER}", lambda emit, operands: emit("xor", *operands, "-1")),
    (rf"(?:mul|mad)\.lo\.{INTEGER}", lambda emit, operands: emit("mul", *operands)),
    (rf"(?:mul|mad)\.hi\.{INTEGER}", lambda emit, operands: emit("mulhi", *operands)),
    (r"(?:mul|mad)\.wide\.[su](16|32)",
     lambda emit, operands, bits: emit("mul", *operands, out=2 * int(bits))),
    (r"(add|sub)(c?)()(\.cc)?\.[su](?:32|64)", _carry),
    (r"(mad)(c?)(\.lo|\.hi)(\.cc)?\.u32", _carry),
    (rf"setp\.(eq|ne|lt|le|gt|ge)\.{INTEGER}",
     lambda emit, operands, name: emit(name, *operands, out=1)),
    (r"shf\.([lr])\.wrap\.b32",
     lambda emit, operands, side: emit("funnel", *operands, extra=side == "l")),
    (rf"mov\.({INTEGER})", _move),
    (rf"cvt\.({INTEGER})\.({INTEGER})", _convert),
    (r"cvta(?:\.to)?\.(?:global|shared|local)\.u64", lambda emit, operands: emit("mov", *operands)),
    (r"ld\.param\.[bsu](?:32|64)",
     lambda emit, operands: emit("mov", operands[0], operands[1].strip("[]"))),
    (rf"(ld|st)(?:\.global|\.shared|\.local)?(?:\.nc)?(?:\.v[24])?\.({INTEGER})", _memory),
    (r"bra(?:\.uni)?", lambda emit, operands: emit("bra", extra=operands[0])),
    (r"ret|exit", lambda emit, operands: emit("ret")),
    (r"(?:bar|barrier)\.sync", lambda emit, operands: emit("bar")),
    (r"shfl\.sync\.(idx|up|down|bfly)\.b32", _shuffle),
    (r"vote\.sync\.(ballot|any|all)\.(?:b32|pred)", _vote),
    (r"mma\.sync\.aligned\.m16n8k(16|32)\.row\.col\.s32\.u8\.u8\.s32", _matrix_product),
]  # fmt: skip
