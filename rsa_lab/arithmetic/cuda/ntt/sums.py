"""Sums of chosen rows and products on the card. Only the lists of terms are sent to it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsa_kernels.cuda.build import Kernel
from rsa_kernels.cuda.ntt.plan import BLOCK
from rsa_lab.arithmetic.cuda.ntt.carries import Coefficients
from rsa_lab.arithmetic.cuda.ntt.transform import Points, backward, empty_points
from rsa_lab.arithmetic.cuda.rows import DeviceRows
from rsa_lab.arithmetic.cuda.runtime.device import Buffer, Device
from rsa_lab.arithmetic.limbs import LIMB_BITS
from rsa_lab.arithmetic.ring import Choices

OF_ROWS = Kernel("ntt.sums", "of_rows")
OF_PRODUCTS = Kernel("ntt.sums", "of_products")


def of_rows(batch: DeviceRows, chosen: Choices) -> Coefficients:
    """For each k, the sum of the batch[i] with chosen[k, i]."""
    _check_shape(chosen, len(batch))
    device, count = batch.buffer.device, len(chosen)
    terms = _upload_terms(device, chosen.sum(axis=1), np.nonzero(chosen)[1])
    out = device.allocate(8 * count * batch.limbs)
    threads = count * -(-batch.limbs // BLOCK) * BLOCK
    device.launch(OF_ROWS, threads, BLOCK, out, out.address, count, terms.address, *batch.arguments)
    return Coefficients(out, count, batch.limbs, LIMB_BITS)


def of_products(left: Points, right: Points, chosen: Choices) -> Coefficients:
    """For each k, the sum of left[a] · right[b] with chosen[k, a, b], within the plan's bound."""
    _check_shape(chosen, left.items, right.items)
    device, count, plan = left.buffer.device, len(chosen), left.plan
    sizes = chosen.sum(axis=2)
    used = sizes > 0
    heads = np.column_stack([np.nonzero(used)[1], sizes[used]])
    starts = sizes[used].cumsum() - sizes[used]
    words = np.insert(np.nonzero(chosen)[2], starts.repeat(2), heads.ravel())
    terms = _upload_terms(device, (sizes + 2 * used).sum(axis=1), words)
    out = empty_points(device, count, plan)
    inputs = terms.address, left.buffer.address, right.buffer.address, plan.levels
    device.launch(
        OF_PRODUCTS, count * plan.points, BLOCK, out.buffer, out.buffer.address, count, *inputs
    )
    return backward(out)


def _upload_terms(device: Device, lengths: NDArray[Any], words: NDArray[Any]) -> Buffer:
    offsets = np.cumsum([len(lengths) + 1, *lengths])
    return device.upload(np.concatenate([offsets, words]).astype(np.uint32))


def _check_shape(chosen: Choices, *counts: int) -> None:
    """A kernel would read past a batch without a word."""
    if chosen.shape[1:] != counts:
        raise IndexError(f"choices of shape {chosen.shape} do not fit batches of {counts}")
