"""A window that the caller gives reaches each kernel that has windows."""

import random

import pytest

from rsa_lab import powmod
from rsa_lab.arithmetic.cuda import CudaBackend
from rsa_lab.arithmetic.cuda.runtime.device import Device

N = 2**255 - 19


@pytest.mark.parametrize("window", [1, 3, 8])
@pytest.mark.parametrize(
    ("backend", "modulus", "place"),
    [("cuda", N, -5), ("cuda", N + 1, -5), (CudaBackend(tensor_cores=True), N, -3)],
    ids=["Montgomery", "Barrett", "tensor cores"],
)
def test_the_kernel_is_launched_with_it(gpu, monkeypatch, backend, modulus, place, window):
    if backend != "cuda" and gpu.compute_capability < (8, 0):
        pytest.skip("this card has no such tensor cores")
    source, launch, seen = random.Random(window), Device.launch, []

    def watched(device, kernel, *arguments, **options):
        if kernel.name == "power":
            seen.append(arguments[place : place + 2])
        launch(device, kernel, *arguments, **options)

    monkeypatch.setattr(Device, "launch", watched)
    bases, exponents = (
        [source.randrange(modulus) for _ in range(3)],
        [2**40 - 1, 0xF00D0F00D, 2**30],
    )
    expected = [pow(x, e, modulus) for x, e in zip(bases, exponents, strict=True)]
    assert powmod(bases, exponents, modulus, backend=backend, window=window) == expected
    assert seen[-1] == (window, -(-40 // window))


def test_the_binary_kernel_refuses_any_other():
    with pytest.raises(ValueError, match="its only window is 1"):
        powmod(2, 3, N, backend=CudaBackend(thread_per_message=True), window=2)
