"""A stand-in for the NVIDIA driver, called by NVIDIA's own bindings through entry.c.

It is as unhelpful as the rules allow. Work on a stream is put off until something waits for it,
new memory holds junk, and freed memory may not be touched. A missing wait or a pinned buffer that
is reused too soon thus gives a wrong answer every time, not once in a while.
"""

import ctypes
import fcntl
import threading
import traceback
from collections import Counter, deque
from ctypes import c_int, c_uint64, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from cuda.bindings.driver import (
    CUdevice_attribute,
    CUfunction_attribute,
    CUmemPool_attribute,
    CUresult,
)

from rsa_kernels.cache import cache_folder
from rsa_kernels.cuda.build import Kernel, ptx, toolchain_digest
from rsa_lab.arithmetic.cuda.runtime.card import EMULATOR_NAME
from tests.arithmetic.cuda.emulator.hardware import Hardware
from tests.arithmetic.cuda.emulator.ptx import Program

RESIDENT_THREADS = 512
DEFAULT_SHARED_BYTES = 48 << 10

hardware = Hardware.from_environment()
counts = Counter()
"""Of uploads, downloads and launches, and of the bytes uploaded and downloaded."""
programs = {}
"""The loaded kernels of the usual card, an sm_90, by their names in the cache."""
mutants = {}
"""What a test has a kernel run instead, whether or not it has been loaded yet."""
timeline = []
"""For each launch that ran: its modelled seconds, and how many were ahead of it in its queue."""

_functions, _objects, _allocations, _pinned, _exclusive_locks = {}, [None], {}, {}, {}


class _Current(threading.local):
    def __init__(self):
        self.contexts = []


_current = _Current()


@dataclass
class Context:
    card: int
    timed_out: bool = False


@dataclass
class Function:
    name: str
    program: Program | None
    most_shared_bytes: int = DEFAULT_SHARED_BYTES


@dataclass
class Pool:
    """It keeps freed memory. Only synchronizing makes it return what is above the threshold."""

    used: int = 0
    reserved: int = 0
    threshold: int = 0


pool = Pool()


class DriverError(Exception):
    """Carries the name of a status."""


class Stream:
    def __init__(self):
        self.queue, self.finished, self.launches = deque(), 0, 0

    def mark(self):
        """A function that does the work queued so far, and no more."""
        target = self.finished + len(self.queue)

        def catch_up():
            while self.finished < target:
                self.finished += 1
                self.queue.popleft()()

        return catch_up


def address_of(name):
    """Where entry.c finds a driver function; 0 if we have none."""
    return ctypes.cast(_functions[name], c_void_p).value if name in _functions else 0


def exported(name, signature, *, needs_context=True):
    """Export a function. In `signature`, i is a C int and p a pointer, handle or size."""

    def decorate(function):
        def guarded(*arguments):
            try:
                if needs_context and not _current.contexts:
                    raise DriverError("INVALID_CONTEXT")
                if needs_context and _current.contexts[-1].timed_out:
                    raise DriverError("LAUNCH_TIMEOUT")
                return function(*arguments) or 0
            except DriverError as error:
                return getattr(CUresult, f"CUDA_ERROR_{error}")
            except Exception:
                traceback.print_exc()
                return CUresult.CUDA_ERROR_LAUNCH_FAILED

        types = [{"i": c_int, "p": c_uint64}[letter] for letter in signature]
        _functions[name] = ctypes.CFUNCTYPE(c_int, *types)(guarded)
        return function

    return decorate


def _put(pointer, value, kind=c_uint64):
    kind.from_address(pointer).value = value


def _new_handle(pointer, value):
    _objects.append(value)
    _put(pointer, len(_objects) - 1)


def _junk(size, *, filled=True):
    """Memory aligned as the driver's is, and its address."""
    memory = np.full(size + 256, 0xA5, np.uint8) if filled else np.empty(size + 256, np.uint8)
    return memory, -(-memory.ctypes.data // 256) * 256


def _require(blocks, address, size):
    if not any(start <= address <= start + length - size for start, (_, length) in blocks.items()):
        raise DriverError("INVALID_VALUE")


def _attribute(pointer, code, device):
    name = CUdevice_attribute(code).name.removeprefix("CU_DEVICE_ATTRIBUTE_").lower()
    _put(pointer, getattr(hardware, name), c_int)


def _name(pointer, length, device):
    ctypes.memmove(pointer, EMULATOR_NAME.encode() + b"\0", len(EMULATOR_NAME) + 1)


def _start(flags):
    found = hardware.visible or hardware.status != "SUCCESS"
    return getattr(CUresult, f"CUDA_{hardware.status if found else 'ERROR_NO_DEVICE'}")


def _retain_context(out, card):
    if card in hardware.busy:
        raise DriverError("DEVICE_UNAVAILABLE")
    if card in hardware.full:
        raise DriverError("OUT_OF_MEMORY")
    if (
        hardware.exclusive
        and (path := Path(hardware.exclusive, f"card{card}")) not in _exclusive_locks
    ):
        lock = path.open("w")  # It is held until the process ends.
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            raise DriverError("DEVICE_UNAVAILABLE") from None
        _exclusive_locks[path] = lock
    _new_handle(out, Context(card))


def _set_threshold(handle, attribute, value):
    assert attribute == CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
    pool.threshold = c_uint64.from_address(value).value


def _pool_attribute(handle, attribute, out):
    used = attribute == CUmemPool_attribute.CU_MEMPOOL_ATTR_USED_MEM_CURRENT
    _put(out, _bytes_after_waiting() if used else pool.reserved)


def _pop_context(out):
    _current.contexts.pop()


for _entry in [
    ("cuInit", "i", _start),
    ("cuDriverGetVersion", "p", lambda out: _put(out, hardware.version, c_int)),
    ("cuDeviceGetCount", "p", lambda out: _put(out, len(hardware.visible), c_int)),
    ("cuDeviceGet", "pi", lambda out, index: _put(out, hardware.visible[index], c_int)),
    ("cuDeviceGetName", "pii", _name),
    ("cuDeviceGetAttribute", "pii", _attribute),
    ("cuDeviceTotalMem", "pi", lambda out, device: _put(out, hardware.memory_bytes)),
    ("cuDevicePrimaryCtxRetain", "pi", _retain_context),
    ("cuDeviceGetDefaultMemPool", "pi", _new_handle),
    ("cuMemPoolSetAttribute", "pip", _set_threshold),
    ("cuMemPoolGetAttribute", "pip", _pool_attribute),
    ("cuCtxPushCurrent", "p", lambda context: _current.contexts.append(_objects[context])),
    ("cuCtxPopCurrent", "p", _pop_context),
]:
    exported(*_entry[:2], needs_context=False)(_entry[2])


@exported("cuStreamCreate", "pi")
def create_stream(out, flags):
    _new_handle(out, Stream())


@exported("cuStreamSynchronize", "p")
def synchronize_stream(stream):
    _objects[stream].mark()()
    pool.reserved = max(pool.used, min(pool.reserved, pool.threshold))


@exported("cuEventCreate", "pi")
def create_event(out, flags):
    _new_handle(out, lambda: None)


@exported("cuEventDestroy", "p")
def destroy_event(event):
    _objects[event] = None


@exported("cuEventRecord", "pp")
def record_event(event, stream):
    _objects[event] = _objects[stream].mark()


@exported("cuEventQuery", "p")
def query_event(event):
    _objects[event]()


@exported("cuStreamWaitEvent", "ppi")
def wait_for_event(stream, event, flags):
    _objects[stream].queue.append(_objects[event])


@exported("cuMemHostAlloc", "ppi")
def allocate_pinned(out, size, flags):
    memory, address = _junk(size)
    if hardware.idle:  # What is read back is then full-length, but below a usual modulus.
        memory[:] = 1
    _pinned[address] = memory, size
    _put(out, address)


def _bytes_after_waiting():
    """Device memory that is still allocated once all queued work is done."""
    for stream in [found for found in _objects if isinstance(found, Stream)]:
        stream.mark()()
    return pool.used


@exported("cuMemAllocAsync", "ppp")
def allocate(out, size, stream):
    """Like the driver's pool, wait for queued frees only if there is no other way."""
    room = hardware.memory_bytes - size
    if pool.used > room and _bytes_after_waiting() > room:
        raise DriverError("OUT_OF_MEMORY")
    if _current.contexts[-1].card in hardware.full or hardware.allocations_left == 0:
        raise DriverError("OUT_OF_MEMORY")
    if hardware.allocations_left:
        hardware.allocations_left -= 1
    memory, address = _junk(size, filled=not hardware.idle)
    _allocations[address] = memory, size
    pool.used += size
    pool.reserved = max(pool.reserved, pool.used)
    _put(out, address)


@exported("cuMemGetInfo", "pp")
def memory_info(free, total):
    full = _current.contexts[-1].card in hardware.full
    _put(free, 0 if full else max(0, hardware.memory_bytes - pool.reserved))
    _put(total, hardware.memory_bytes)


@exported("cuMemFreeAsync", "pp")
def free(address, stream):
    def release():
        pool.used -= _allocations.pop(address)[1]

    _objects[stream].queue.append(release)


def _queue_copy(direction, target, source, size, stream):
    device, host = (target, source) if direction == "upload" else (source, target)
    _require(_pinned, host, size)
    counts.update({f"{direction}s": 1, f"{direction}ed bytes": size})

    def copy():
        _require(_allocations, device, size)
        ctypes.memmove(target, source, size)

    if not hardware.idle:
        _objects[stream].queue.append(copy)


exported("cuMemcpyHtoDAsync", "pppp")(lambda *arguments: _queue_copy("upload", *arguments))
exported("cuMemcpyDtoHAsync", "pppp")(lambda *arguments: _queue_copy("download", *arguments))


@exported("cuModuleLoadData", "pp")
def load_module(out, image):
    """We cannot run machine code, so find the cubin in the cache and take the PTX it came from."""
    if hardware.idle:
        return _new_handle(out, ("", b"", None))
    capability = hardware.compute_capability_major, hardware.compute_capability_minor
    for path in cache_folder("cuda", toolchain_digest()).glob(
        "*.sm_{}{}.cubin".format(*capability)
    ):
        cubin = path.read_bytes().partition(b"\n")[2]
        # The ELF header holds the file's length, so the whole is read only if it is there.
        if all(ctypes.string_at(image, size) == cubin[:size] for size in (64, len(cubin))):
            name, digest, _, _ = path.name.rsplit(".", 3)
            module, function, *words = name.split("-")
            options = tuple(int(word) if word.isdigit() else word for word in words)
            built_for = max(path.parent.glob(f"{name}.{digest}.sm_*.ltoir")).suffixes[-2]
            kernel = Kernel(module, function, options, divmod(int(built_for[4:]), 10))
            program = _program(ptx(kernel, capability).decode())
            if capability == (9, 0):
                programs[name] = program
            return _new_handle(out, (name, cubin, program))
    raise DriverError("INVALID_IMAGE")


_program = cache(Program)


@exported("cuModuleGetFunction", "ppp")
def get_function(out, module, name):
    """Numba numbers its names as it goes, so only the cubin itself can vouch for one."""
    kernel, cubin, program = _objects[module]
    if cubin and b"\0.text.%s\0" % ctypes.string_at(name) not in cubin:
        raise DriverError("NOT_FOUND")
    _new_handle(out, Function(kernel, program))


@exported("cuFuncSetAttribute", "pii")
def allow_shared_memory(function, attribute, size):
    assert attribute == CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    if size > hardware.max_shared_memory_per_block_optin:
        raise DriverError("INVALID_VALUE")
    _objects[function].most_shared_bytes = size


@exported("cuOccupancyMaxActiveBlocksPerMultiprocessor", "ppip")
def occupancy(out, function, block, shared_bytes):
    allowed = shared_bytes <= _objects[function].most_shared_bytes
    room = hardware.max_shared_memory_per_block_optin // max(shared_bytes, 1)
    _put(out, allowed * min(RESIDENT_THREADS // block, room), c_int)


@exported("cuLaunchKernel", "piiiiiiippp")
def launch(function, blocks, gy, gz, threads, by, bz, shared_bytes, stream, parameters, extra):
    function, stream, context = _objects[function], _objects[stream], _current.contexts[-1]
    if (gy, gz, by, bz, extra) != (1, 1, 1, 1, 0) or min(blocks, threads) < 1:
        raise DriverError("INVALID_VALUE")
    if shared_bytes > function.most_shared_bytes:
        raise DriverError("INVALID_VALUE")
    counts["launches"] += 1
    if hardware.idle:
        return
    program, ahead = mutants.get(function.name) or function.program, stream.launches
    pointers = (c_uint64 * len(program.parameters)).from_address(parameters)
    arguments = [c_uint64.from_address(pointer).value for pointer in pointers]

    def run():
        stream.launches -= 1
        blocks_given = [(start, start + size) for start, (_, size) in _allocations.items()]
        ranges = [(a, b) for a, b in blocks_given if any(a <= x < b for x in arguments)]
        shared = [shared_bytes] if shared_bytes else []
        instructions = program.run(blocks, threads, arguments, ranges, *shared)
        seconds = hardware.seconds(instructions or 0, blocks * -(-threads // 32))
        timeline.append((seconds, ahead))
        if hardware.watchdog_seconds and seconds > hardware.watchdog_seconds:
            context.timed_out = True
            raise DriverError("LAUNCH_TIMEOUT")

    stream.launches += 1
    stream.queue.append(run)
