"""Time spent on the network, and when compressing the traffic pays."""

import numpy as np
from numpy.typing import ArrayLike

from gpucost.formulas._checks import Floats, fraction, non_negative, positive, positive_or_endless, share, whole


def collective_seconds(*, gb: ArrayLike, gpus: ArrayLike, bus_gbytes_per_s: ArrayLike) -> Floats:
    """Time for an all-gather or reduce-scatter of `gb` among `gpus`: GB x (n - 1) / n / bus bandwidth.

    An all-reduce is one of each. It holds for large messages (nccl-tests, `doc/PERFORMANCE.md`).

    >>> float(collective_seconds(gb=16, gpus=4, bus_gbytes_per_s=3))
    4.0
    """
    n = whole(gpus, "gpus")
    return non_negative(gb, "gb") * (n - 1) / n / positive_or_endless(bus_gbytes_per_s, "bus_gbytes_per_s")


def network_wait_seconds(
    *, traffic_seconds: ArrayLike, compute_seconds: ArrayLike, exposed_fraction: ArrayLike
) -> Floats:
    """Wait that traffic adds to the computing that it overlaps: all that outlasts it, and a share of the rest.

    >>> network_wait_seconds(traffic_seconds=[1, 10], compute_seconds=4, exposed_fraction=0.25).tolist()
    [0.25, 7.0]
    """
    traffic = non_negative(traffic_seconds, "traffic_seconds")
    overlapped = np.minimum(traffic, non_negative(compute_seconds, "compute_seconds"))
    wait: Floats = traffic - overlapped * (1 - share(exposed_fraction, "exposed_fraction"))
    return wait


def compression_break_even_gbytes_per_s(
    *, kept_fraction: ArrayLike, compress_gbytes_per_s: ArrayLike, decompress_gbytes_per_s: ArrayLike
) -> Floats:
    """Link speed below which compressing, sending and unpacking in turn beats sending: (1 - kept) / (1/c + 1/d).

    >>> codec = dict(compress_gbytes_per_s=8, decompress_gbytes_per_s=8)
    >>> float(compression_break_even_gbytes_per_s(kept_fraction=0.5, **codec))
    2.0
    """
    compress_s_per_gb = 1 / positive(compress_gbytes_per_s, "compress_gbytes_per_s")
    decompress_s_per_gb = 1 / positive(decompress_gbytes_per_s, "decompress_gbytes_per_s")
    return (1 - fraction(kept_fraction, "kept_fraction")) / (compress_s_per_gb + decompress_s_per_gb)


def exponent_entropy_bits(*, values: ArrayLike) -> float:
    """Shannon entropy of the 8-bit exponent of `values` stored as BF16 or FP32: the fewest bits that can code it.

    >>> exponent_entropy_bits(values=[1.0, -1.5, 2.0, 3.0])
    1.0
    """
    sizes = non_negative(np.abs(np.ravel(values)), "values").astype(np.float32)
    exponents = sizes.view(np.uint32) >> 23  # past the 23 bits of the mantissa
    _, counts = np.unique(exponents, return_counts=True)
    return float(np.sum(counts / sizes.size * np.log2(sizes.size / counts)))
