"""Memory, copies and launches on one card.

Uploads, kernels and downloads each have a stream, so all three overlap. Two rules order them:
the kernel stream waits for every upload, and a download waits for the event that marks its own
buffer as written. Only a download or `wait` makes the host wait for a kernel.
"""

import ctypes
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cuda.build import Kernel, entry_name, machine_code
from rsa_lab.arithmetic.cuda.card import Card, find_card
from rsa_lab.arithmetic.cuda.driver import bindings, call, check
from rsa_lab.errors import BackendUnavailable

STAGE_BYTES = 1 << 22
"""The size of a pinned buffer. A long copy alternates between two."""

_NON_BLOCKING_STREAM = 1
_UNTIMED_EVENT = 2
_SPIN_SECONDS = 0.02


class Buffer:
    """Device memory, written once. It goes back to the pool after the kernels queued before."""

    def __init__(self, device: "Device", address: int, written: Any) -> None:
        self.device, self.address, self.written = device, address, written

    def __del__(self) -> None:
        # The collector may run in any thread and at any moment, so the driver is called later.
        self.device.garbage.append((self.address, self.written))


class _Stage:
    """A pinned host buffer, and the event that marks the end of its last copy."""

    def __init__(self) -> None:
        self.address = int(call("cuMemHostAlloc", STAGE_BYTES, 0))
        memory = (ctypes.c_uint8 * STAGE_BYTES).from_address(self.address)
        self.bytes = np.ctypeslib.as_array(memory)
        self.copied = call("cuEventCreate", _UNTIMED_EVENT)


class Device:
    """A card's context, streams, pinned buffers and loaded kernels. Threads may share it."""

    def __init__(self, card: Card) -> None:
        self.card = card
        self.garbage: deque[tuple[int, Any]] = deque()
        self._lock = threading.RLock()
        self._functions: dict[Kernel, Any] = {}
        handle = call("cuDeviceGet", card.index)
        self._context = call("cuDevicePrimaryCtxRetain", handle)
        with self._current():
            self._uploads, self._kernels, self._downloads = (
                call("cuStreamCreate", _NON_BLOCKING_STREAM) for _ in range(3)
            )
            self._upload_stages = cycle([_Stage(), _Stage()])
            self._download_stages = _Stage(), _Stage()
            self._caught_up = call("cuEventCreate", _UNTIMED_EVENT)
            self._pool = call("cuDeviceGetDefaultMemPool", handle)
            # By default the pool hands freed memory back to the system at every wait.
            call(
                "cuMemPoolSetAttribute",
                self._pool,
                bindings().CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                bindings().cuuint64_t(card.memory_bytes // 4),
            )

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Take the device for this thread, and leave the thread's own context as it was."""
        with self._lock:
            call("cuCtxPushCurrent", self._context)
            try:
                yield
            finally:
                call("cuCtxPopCurrent")

    def allocate(self, size: int) -> Buffer:
        """Memory for kernels to write."""
        with self._current():
            return self._allocate(size, self._kernels)

    def _release_garbage(self) -> None:
        while self.garbage:
            address, event = self.garbage.popleft()
            call("cuMemFreeAsync", address, self._kernels)
            call("cuEventDestroy", event)

    def _allocate(self, size: int, stream: Any) -> Buffer:
        self._release_garbage()
        address = int(call("cuMemAllocAsync", max(size, 1), stream))
        return Buffer(self, address, call("cuEventCreate", _UNTIMED_EVENT))

    def upload(self, array: NDArray[Any]) -> Buffer:
        """Start copying an array to the card. The array may be changed as soon as this returns."""
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        with self._current():
            buffer = self._allocate(data.size, self._uploads)
            try:
                for start in range(0, data.size, STAGE_BYTES):
                    piece, stage = data[start : start + STAGE_BYTES], next(self._upload_stages)
                    _wait(stage.copied)
                    stage.bytes[: piece.size] = piece
                    target = buffer.address + start
                    call("cuMemcpyHtoDAsync", target, stage.address, piece.size, self._uploads)
                    call("cuEventRecord", stage.copied, self._uploads)
            finally:  # After Ctrl-C too, the buffer must not be freed under a copy.
                call("cuEventRecord", buffer.written, self._uploads)
                call("cuStreamWaitEvent", self._kernels, buffer.written, 0)
        return buffer

    def download(self, buffer: Buffer, size: int) -> NDArray[np.uint8]:
        """The first `size` bytes of a buffer, once they have been written."""
        data = np.empty(size, np.uint8)
        pieces = list(zip(range(0, size, STAGE_BYTES), cycle(self._download_stages)))

        def request(start: int, stage: _Stage) -> None:
            length = min(STAGE_BYTES, size - start)
            source = buffer.address + start
            call("cuMemcpyDtoHAsync", stage.address, source, length, self._downloads)
            call("cuEventRecord", stage.copied, self._downloads)

        with self._current():
            _wait(buffer.written)
            for start, stage in pieces[:2]:
                request(start, stage)
            for start, stage in pieces:
                _wait(stage.copied)
                piece = data[start : start + STAGE_BYTES]
                piece[:] = stage.bytes[: piece.size]
                if start + 2 * STAGE_BYTES < size:
                    request(start + 2 * STAGE_BYTES, stage)
        return data

    def launch(
        self, kernel: Kernel, threads: int, block: int, writes: Buffer, *arguments: int
    ) -> None:
        """Queue a kernel on at least that many threads, in whole blocks. It fills `writes`."""
        values = np.array(arguments, np.int64)
        pointers = values.ctypes.data + values.itemsize * np.arange(values.size, dtype=np.uint64)
        with self._current():
            if threads:
                shape = -(-threads // block), 1, 1, block, 1, 1
                function = self._function(kernel)
                call("cuLaunchKernel", function, *shape, 0, self._kernels, pointers.ctypes.data, 0)
            call("cuEventRecord", writes.written, self._kernels)

    def wait(self) -> None:
        """Return once every kernel queued so far has finished."""
        with self._current():
            call("cuEventRecord", self._caught_up, self._kernels)
            _wait(self._caught_up)

    def free_bytes(self) -> int:
        """What is free on the card, and in the pool that our buffers come from."""
        kinds = bindings().CUmemPool_attribute
        with self._current():
            self._release_garbage()
            held = call(
                "cuMemPoolGetAttribute", self._pool, kinds.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT
            )
            used = call("cuMemPoolGetAttribute", self._pool, kinds.CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
            return int(call("cuMemGetInfo")[0]) + int(held) - int(used)

    def resident_threads(self, kernel: Kernel, block: int) -> int:
        """How many threads of a kernel the card runs at once; 0 if a block is too large for it."""
        with self._current():
            function = self._function(kernel)
            blocks = call("cuOccupancyMaxActiveBlocksPerMultiprocessor", function, block, 0)
        return int(blocks) * block * self.card.multiprocessors

    def _function(self, kernel: Kernel) -> Any:
        if kernel not in self._functions:
            cubin = self._machine_code(kernel)
            module = call("cuModuleLoadData", np.frombuffer(cubin, np.uint8).ctypes.data)
            self._functions[kernel] = call("cuModuleGetFunction", module, entry_name(cubin))
        return self._functions[kernel]

    def _machine_code(self, kernel: Kernel) -> bytes:
        from cuda.bindings.nvjitlink import nvJitLinkError
        from cuda.pathfinder import DynamicLibNotFoundError

        try:
            return machine_code(kernel, self.card.compute_capability)
        except (nvJitLinkError, DynamicLibNotFoundError) as error:
            raise BackendUnavailable(
                f"the installed CUDA compiler cannot build for {self.card.name} "
                f"({str(error).splitlines()[0]}); run `make setup CUDA=13`, or for a very new "
                "card `pip install -U nvidia-nvjitlink`"
            ) from error


def _wait(event: Any) -> None:
    """Wait for an event. The driver's own wait would be deaf to Ctrl-C."""
    driver, start = bindings(), time.perf_counter()
    while (status := driver.cuEventQuery(event)[0]) == driver.CUresult.CUDA_ERROR_NOT_READY:
        if time.perf_counter() - start > _SPIN_SECONDS:
            time.sleep(1e-4)
    check("cuEventQuery", status)


def current_device() -> Device:
    """The device of the card in use, or BackendUnavailable."""
    with _opening:  # Two devices on one card would have streams that do not wait for each other.
        return _device_of(find_card())


_device_of = cache(Device)
_opening = threading.Lock()
