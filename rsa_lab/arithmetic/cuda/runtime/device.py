"""Memory, copies and launches on one card.

Uploads, kernels and downloads each have a stream, so all three overlap. Two rules order them:
the kernel stream waits for every upload, and a download waits for the event that marks its own
buffer as written. The host waits for a kernel only to download, in `wait`, or when a second's work
is already queued.
"""

import ctypes
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cache import announce_compilation
from rsa_kernels.cuda.build import Kernel, entry_name, is_cached, machine_code
from rsa_kernels.loading import aside, sheltered
from rsa_lab.arithmetic.cuda.runtime.card import Card, find_card, toolkit_major
from rsa_lab.arithmetic.cuda.runtime.driver import CudaError, bindings, call, check
from rsa_lab.errors import BackendUnavailable

STAGE_BYTES = 1 << 22
"""The size of a pinned buffer. A long copy alternates between two."""

Staging = Callable[[slice, NDArray[np.uint8]], object]
"""It is called with some records' places and their bytes, and must not keep those."""

LAUNCH_SECONDS = 0.25
"""Long jobs are cut into launches of about this length: a display's watchdog ends longer ones."""

QUEUE_SECONDS = 1.0
"""The most work that is queued. Ctrl-C cannot take back a launch."""

IDLE_SECONDS = 5.0
SPARE_BYTES = 1 << 28
"""What the pool keeps of the memory that we have freed, once the card has lain idle that long."""

_NON_BLOCKING_STREAM = 1
_UNTIMED_EVENT = 2
_SPIN_SECONDS = 0.02
_MOST_TRACKED = 1000
"""A driver itself holds the host back once about this many launches are queued."""


class Buffer:
    """Device memory, written once. It goes back to the pool after the kernels queued before."""

    def __init__(self, device: "Device", address: int, size: int, written: Any) -> None:
        self.device, self.address, self.size, self.written = device, address, size, written
        # The collector may run in any thread and at any moment, so the driver is called later.
        # A __del__ method would swallow any Ctrl-C that fell in it.
        device.held[weakref.ref(self, device.garbage.append)] = address, size, written


class _Stage:
    """A pinned host buffer, and the event that marks the end of its last copy."""

    def __init__(self) -> None:
        self.address = int(call("cuMemHostAlloc", STAGE_BYTES, 0))
        memory = (ctypes.c_uint8 * STAGE_BYTES).from_address(self.address)
        self.bytes = np.ctypeslib.as_array(memory)
        self.copied = call("cuEventCreate", _UNTIMED_EVENT)


class Device:
    """A card's context, streams, pinned buffers and loaded kernels. Threads may share it."""

    emulated_launches = 0
    """In this process. A timer that sees the count rise shows no time."""

    def __init__(self, card: Card) -> None:
        self.card = card
        self.held: dict[weakref.ref[Buffer], tuple[int, int, Any]] = {}
        self.garbage: deque[weakref.ref[Buffer]] = deque()
        self._functions: dict[Kernel, Any] = {}
        self._allowed_shared: dict[Kernel, int] = {}
        self._queued: deque[tuple[float, Any]] = deque()
        self._used_bytes = self._peak_bytes = 0
        self._last_use = time.monotonic()
        self._janitor: threading.Thread | None = None
        handle = call("cuDeviceGet", card.index)
        self._context = call("cuDevicePrimaryCtxRetain", handle)
        with _using, self._current():
            self._uploads, self._kernels, self._downloads = (
                call("cuStreamCreate", _NON_BLOCKING_STREAM) for _ in range(3)
            )
            self._upload_stages = cycle([_Stage(), _Stage()])
            self._download_stages = _Stage(), _Stage()
            self._caught_up = call("cuEventCreate", _UNTIMED_EVENT)
            self._pool = call("cuDeviceGetDefaultMemPool", handle)
            call(
                "cuMemPoolSetAttribute",
                self._pool,
                bindings().CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                bindings().cuuint64_t(SPARE_BYTES),
            )

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Use the card's context, and leave the thread's own as it was.

        Callers take the lock themselves: Ctrl-C can stop a generator short of its clean-up.
        """
        call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            call("cuCtxPopCurrent")
            self._last_use = time.monotonic()

    def allocate(self, size: int) -> Buffer:
        """Memory for kernels to write."""
        with _using, self._current():
            return self._allocate(size, self._kernels)

    def _release_garbage(self) -> None:
        while self.garbage:
            address, size, event = self.held.pop(self.garbage.popleft())
            self._used_bytes -= size
            call("cuMemFreeAsync", address, self._kernels)
            call("cuEventDestroy", event)

    def _allocate(self, size: int, stream: Any) -> Buffer:
        self._release_garbage()
        address = int(call("cuMemAllocAsync", max(size, 1), stream))
        self._used_bytes += size
        self._peak_bytes = max(self._peak_bytes, self._used_bytes)
        if self._peak_bytes > SPARE_BYTES and not self._janitor:
            aside(self._hire_janitor)
        return Buffer(self, address, size, call("cuEventCreate", _UNTIMED_EVENT))

    def _hire_janitor(self) -> None:
        self._janitor = threading.Thread(target=self._give_back_when_idle, daemon=True)
        self._janitor.start()

    def _give_back_when_idle(self) -> None:
        """A pool shrinks only when a stream is synchronized, and an idle notebook calls nothing."""
        while self._janitor is threading.current_thread():
            time.sleep(IDLE_SECONDS)
            # A failed context is reported to whoever uses it next.
            with _using, suppress(BackendUnavailable, CudaError):
                if time.monotonic() - self._last_use >= IDLE_SECONDS:
                    self._give_back()

    def _give_back(self) -> None:
        with self._current():
            self._release_garbage()
            if self._peak_bytes > self._used_bytes:
                call("cuStreamSynchronize", self._kernels)
                self._peak_bytes = self._used_bytes
        if self._peak_bytes <= SPARE_BYTES:
            self._janitor = None

    def upload(self, array: NDArray[Any]) -> Buffer:
        """Start copying an array to the card. The array may be changed as soon as this returns."""
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        return self.write(data.size, 1, lambda part, stage: np.copyto(stage, data[part]))

    def write(self, count: int, size: int, fill: Staging) -> Buffer:
        """Start sending `count` records of `size` bytes, which `fill` puts in pinned memory."""
        with _using, self._current():
            buffer = self._allocate(count * size, self._uploads)
            try:
                for part in _parts(count, size):
                    stage, length = next(self._upload_stages), (part.stop - part.start) * size
                    _wait(stage.copied)
                    fill(part, stage.bytes[:length])
                    target = buffer.address + part.start * size
                    call("cuMemcpyHtoDAsync", target, stage.address, length, self._uploads)
                    call("cuEventRecord", stage.copied, self._uploads)
            finally:  # After Ctrl-C too, the buffer must not be freed under a copy.
                call("cuEventRecord", buffer.written, self._uploads)
                call("cuStreamWaitEvent", self._kernels, buffer.written, 0)
        return buffer

    def download(self, buffer: Buffer, size: int) -> NDArray[np.uint8]:
        """The first `size` bytes of a buffer, once they have been written."""
        data = np.empty(size, np.uint8)
        self.read(buffer, size, 1, lambda part, stage: np.copyto(data[part], stage))
        return data

    def read(self, buffer: Buffer, count: int, size: int, use: Staging) -> None:
        """Show `use` the first `count` records of `size` bytes, in order, in pinned memory."""
        copies = list(zip(_parts(count, size), cycle(self._download_stages)))

        def request(part: slice, stage: _Stage) -> None:
            source, length = buffer.address + part.start * size, (part.stop - part.start) * size
            call("cuMemcpyDtoHAsync", stage.address, source, length, self._downloads)
            call("cuEventRecord", stage.copied, self._downloads)

        with _using, self._current():
            _wait(buffer.written)
            for copy in copies[:2]:
                request(*copy)
            for number, (part, stage) in enumerate(copies):
                _wait(stage.copied)
                use(part, stage.bytes[: (part.stop - part.start) * size])
                if number + 2 < len(copies):
                    request(*copies[number + 2])

    def launch(
        self,
        kernel: Kernel,
        threads: int,
        block: int,
        writes: Buffer,
        *arguments: int,
        shared_bytes: int = 0,
        seconds: float = 0,
    ) -> None:
        """Queue a kernel on at least that many threads, in whole blocks. It fills `writes`.

        A block gets `shared_bytes` of dynamic shared memory. A kernel whose time does not follow
        from the size of its batch must give an estimate, in `seconds`.
        """
        values = np.array(arguments, np.int64)
        pointers = values.ctypes.data + values.itemsize * np.arange(values.size, dtype=np.uint64)
        with _using, self._current():
            Device.emulated_launches += self.card.emulated
            if threads:
                shape = -(-threads // block), 1, 1, block, 1, 1, shared_bytes
                function = self._function(kernel, shared_bytes)
                with self._place_in_queue(seconds):
                    call("cuLaunchKernel", function, *shape, self._kernels, pointers.ctypes.data, 0)
            call("cuEventRecord", writes.written, self._kernels)

    @contextmanager
    def _place_in_queue(self, seconds: float) -> Iterator[None]:
        """Wait until the queue has room for a launch of that length, and mark the launch's end."""
        if seconds < QUEUE_SECONDS / _MOST_TRACKED:
            yield
            return
        while self._queued and seconds + sum(s for s, _ in self._queued) > QUEUE_SECONDS:
            _wait(self._queued[0][1])
            call("cuEventDestroy", self._queued.popleft()[1])
        yield
        finished = call("cuEventCreate", _UNTIMED_EVENT)
        call("cuEventRecord", finished, self._kernels)
        self._queued.append((seconds, finished))

    def wait(self) -> None:
        """Return once every kernel queued so far has finished."""
        with _using, self._current():
            call("cuEventRecord", self._caught_up, self._kernels)
            _wait(self._caught_up)

    def free_bytes(self) -> int:
        """What is free on the card, and in the pool that our buffers come from."""
        kinds = bindings().CUmemPool_attribute
        with _using, self._current():
            self._release_garbage()
            held = call(
                "cuMemPoolGetAttribute", self._pool, kinds.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT
            )
            used = call("cuMemPoolGetAttribute", self._pool, kinds.CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
            return int(call("cuMemGetInfo")[0]) + int(held) - int(used)

    def resident_threads(self, kernel: Kernel, block: int, shared_bytes: int = 0) -> int:
        """How many threads of a kernel the card runs at once; 0 if a block is too large for it."""
        if shared_bytes > self.card.shared_bytes:
            return 0
        with _using, self._current():
            asked = self._function(kernel, shared_bytes), block, shared_bytes
            blocks = call("cuOccupancyMaxActiveBlocksPerMultiprocessor", *asked)
        return int(blocks) * block * self.card.multiprocessors

    def _function(self, kernel: Kernel, shared_bytes: int) -> Any:
        if kernel not in self._functions:
            cubin = self._machine_code(kernel)
            module = call("cuModuleLoadData", np.frombuffer(cubin, np.uint8).ctypes.data)
            self._functions[kernel] = call("cuModuleGetFunction", module, entry_name(cubin))
        if shared_bytes > self._allowed_shared.get(kernel, 0):
            limit = bindings().CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            call("cuFuncSetAttribute", self._functions[kernel], limit, shared_bytes)
            self._allowed_shared[kernel] = shared_bytes
        return self._functions[kernel]

    @sheltered
    def _machine_code(self, kernel: Kernel) -> bytes:
        from cuda.bindings.nvjitlink import nvJitLinkError
        from cuda.pathfinder import DynamicLibNotFoundError

        if self.card.compute_capability < kernel.least_capability:
            raise BackendUnavailable(
                "{} needs compute capability {}.{} or later, which {} does not have".format(
                    kernel, *kernel.least_capability, self.card.name
                )
            )
        if not is_cached(kernel, self.card.compute_capability):
            announce_compilation()
        try:
            return machine_code(kernel, self.card.compute_capability)
        except (nvJitLinkError, DynamicLibNotFoundError) as error:
            raise BackendUnavailable(
                f"the installed CUDA compiler cannot build for {self.card.name} "
                f"({str(error).splitlines()[0]}); run `make setup CUDA={toolkit_major()}`, or "
                "for a very new card `pip install -U nvidia-nvjitlink`"
            ) from error


def _parts(count: int, size: int) -> list[slice]:
    """Runs of records that fit a pinned buffer."""
    step = STAGE_BYTES // size
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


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
_using = threading.RLock()
