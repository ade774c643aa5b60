"""A stand-in for the NVIDIA driver, called by NVIDIA's own bindings through entry.c.

It is as unhelpful as the rules allow. Work on a stream is put off until something waits for it,
new memory holds junk, and freed memory may not be touched. A missing wait or a pinned buffer that
is reused too soon thus gives a wrong answer every time, not once in a while.
"""

import ctypes
import os
import threading
import traceback
from collections import Counter, deque
from ctypes import c_int, c_uint64, c_void_p
from dataclasses import dataclass
from functools import cache

import numpy as np
from cuda.bindings.driver import CUdevice_attribute, CUresult

from rsa_kernels.cache import cache_folder
from rsa_kernels.cuda.build import Kernel, ptx, toolchain_digest
from rsa_lab.arithmetic.cuda.card import EMULATOR_NAME
from tests.cuda.emulator.ptx import Program

RESIDENT_THREADS = 512


@dataclass
class Hardware:
    """What the driver reports. A test may change it."""

    status: str = "SUCCESS" if os.environ.get("RSA_LAB_TEST_EMULATOR") else "ERROR_STUB_LIBRARY"
    cards: int = 2
    version: int = 13000
    compute_capability_major: int = 9
    compute_capability_minor: int = 0
    multiprocessor_count: int = 1
    clock_rate: int = 1_000_000
    memory_pools_supported: int = 1
    memory_bytes: int = 1 << 28


hardware = Hardware()
counts = Counter()
"""Of uploads, downloads and launches, and of the bytes uploaded and downloaded."""
programs = {}
"""The loaded kernels, by their names in the cache."""

_functions, _objects, _allocations, _pinned = {}, [None], {}, {}
_contexts = threading.local()


class DriverError(Exception):
    """Carries the name of a status."""


class Stream:
    def __init__(self):
        self.queue, self.finished = deque(), 0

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
                if needs_context and not getattr(_contexts, "depth", 0):
                    raise DriverError("INVALID_CONTEXT")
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


def _junk(size):
    """Memory aligned as the driver's is, and its address."""
    memory = np.full(size + 256, 0xA5, np.uint8)
    return memory, -(-memory.ctypes.data // 256) * 256


def _require(blocks, address, size):
    if not any(start <= address <= start + length - size for start, (_, length) in blocks.items()):
        raise DriverError("INVALID_VALUE")


def _attribute(pointer, code, device):
    name = CUdevice_attribute(code).name.removeprefix("CU_DEVICE_ATTRIBUTE_").lower()
    _put(pointer, getattr(hardware, name), c_int)


def _name(pointer, length, device):
    ctypes.memmove(pointer, EMULATOR_NAME.encode() + b"\0", len(EMULATOR_NAME) + 1)


def _enter_context(step):
    _contexts.depth = getattr(_contexts, "depth", 0) + step


for _entry in [
    ("cuInit", "i", lambda flags: getattr(CUresult, f"CUDA_{hardware.status}")),
    ("cuDriverGetVersion", "p", lambda out: _put(out, hardware.version, c_int)),
    ("cuDeviceGetCount", "p", lambda out: _put(out, hardware.cards, c_int)),
    ("cuDeviceGet", "pi", lambda out, index: _put(out, range(hardware.cards)[index], c_int)),
    ("cuDeviceGetName", "pii", _name),
    ("cuDeviceGetAttribute", "pii", _attribute),
    ("cuDeviceTotalMem", "pi", lambda out, device: _put(out, hardware.memory_bytes)),
    ("cuDevicePrimaryCtxRetain", "pi", _new_handle),
    ("cuDeviceGetDefaultMemPool", "pi", _new_handle),
    ("cuMemPoolSetAttribute", "pip", lambda pool, attribute, value: None),
    ("cuMemPoolGetAttribute", "pip", lambda pool, attribute, out: _put(out, 0)),
    ("cuCtxPushCurrent", "p", lambda context: _enter_context(1)),
    ("cuCtxPopCurrent", "p", lambda out: _enter_context(-1)),
]:
    exported(*_entry[:2], needs_context=False)(_entry[2])


@exported("cuStreamCreate", "pi")
def create_stream(out, flags):
    _new_handle(out, Stream())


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
    _pinned[address] = memory, size
    _put(out, address)


def _bytes_after_waiting():
    """Device memory that is still allocated once all queued work is done."""
    for stream in [found for found in _objects if isinstance(found, Stream)]:
        stream.mark()()
    return _bytes_allocated()


def _bytes_allocated():
    return sum(size for _, size in _allocations.values())


@exported("cuMemAllocAsync", "ppp")
def allocate(out, size, stream):
    """Like the driver's pool, wait for queued frees only if there is no other way."""
    room = hardware.memory_bytes - size
    if _bytes_allocated() > room and _bytes_after_waiting() > room:
        raise DriverError("OUT_OF_MEMORY")
    memory, address = _junk(size)
    _allocations[address] = memory, size
    _put(out, address)


@exported("cuMemGetInfo", "pp")
def memory_info(free, total):
    _put(free, hardware.memory_bytes - _bytes_after_waiting())
    _put(total, hardware.memory_bytes)


@exported("cuMemFreeAsync", "pp")
def free(address, stream):
    _objects[stream].queue.append(lambda: _allocations.pop(address))


def _queue_copy(direction, target, source, size, stream):
    device, host = (target, source) if direction == "upload" else (source, target)
    _require(_pinned, host, size)
    counts.update({f"{direction}s": 1, f"{direction}ed bytes": size})

    def copy():
        _require(_allocations, device, size)
        ctypes.memmove(target, source, size)

    _objects[stream].queue.append(copy)


exported("cuMemcpyHtoDAsync", "pppp")(lambda *arguments: _queue_copy("upload", *arguments))
exported("cuMemcpyDtoHAsync", "pppp")(lambda *arguments: _queue_copy("download", *arguments))


@exported("cuModuleLoadData", "pp")
def load_module(out, image):
    """We cannot run machine code, so find the cubin in the cache and take the PTX it came from."""
    for path in cache_folder("cuda", toolchain_digest()).glob("*.sm_90.cubin"):
        cubin = path.read_bytes().partition(b"\n")[2]
        # The ELF header holds the file's length, so the whole is read only if it is there.
        if all(ctypes.string_at(image, size) == cubin[:size] for size in (64, len(cubin))):
            name = path.name.rsplit(".", 3)[0]
            module, function, *words = name.split("-")
            kernel = Kernel(module, function, tuple(int(w) if w.isdigit() else w for w in words))
            programs[name] = _program(ptx(kernel, (9, 0)).decode())
            return _new_handle(out, (name, cubin))
    raise DriverError("INVALID_IMAGE")


_program = cache(Program)


@exported("cuModuleGetFunction", "ppp")
def get_function(out, module, name):
    """Numba numbers its names as it goes, so only the cubin itself can vouch for one."""
    kernel, cubin = _objects[module]
    if b"\0.text.%s\0" % ctypes.string_at(name) not in cubin:
        raise DriverError("NOT_FOUND")
    _new_handle(out, kernel)


@exported("cuOccupancyMaxActiveBlocksPerMultiprocessor", "ppip")
def occupancy(out, function, block, shared_bytes):
    _put(out, RESIDENT_THREADS // block, c_int)


@exported("cuLaunchKernel", "piiiiiiippp")
def launch(function, blocks, gy, gz, threads, by, bz, shared_bytes, stream, parameters, extra):
    if (gy, gz, by, bz, shared_bytes, extra) != (1, 1, 1, 1, 0, 0) or min(blocks, threads) < 1:
        raise DriverError("INVALID_VALUE")
    program = programs[_objects[function]]
    pointers = (c_uint64 * len(program.parameters)).from_address(parameters)
    arguments = [c_uint64.from_address(pointer).value for pointer in pointers]
    counts["launches"] += 1

    def run():
        blocks_given = [(start, start + size) for start, (_, size) in _allocations.items()]
        ranges = [(a, b) for a, b in blocks_given if any(a <= x < b for x in arguments)]
        program.run(blocks, threads, arguments, ranges)

    _objects[stream].queue.append(run)
