import random

import numpy as np
import pytest

from questledger.adapters.outcome_store.codec import pack, unpack
from questledger.domain.refusals import Refused

RNG = np.random.default_rng(4)
N = 801
COLUMNS = {
    "truths": (RNG.random(N) < 0.5, 101),
    "zeros and ones as floats": (RNG.integers(0, 2, N).astype(float), 101),
    "small counts": (RNG.integers(0, 16, N), 401),
    "signed bytes": (RNG.integers(-128, 128, N), N),
    "whole floats": (RNG.integers(0, 65536, N).astype(float), 2 * N),
    "cents": (RNG.integers(-30000, 30000, N) / 100, 2 * N),
    "tenths up to one": (RNG.integers(0, 2, N) / 10, N),
    "singles": (RNG.normal(size=N).astype(np.float32), 4 * N),
    "doubles": (RNG.normal(size=N), 8 * N),
    "a late fraction": (np.append(np.ones(N - 1), 1 / 3), 8 * N),
    "extreme integers": (np.array([-(2**63), 2**63 - 1]), 16),
    "extreme floats": (np.array([np.nan, np.inf, -np.inf, 1e308, 5e-324]), 40),
    "a constant": (np.full(N, 1e300), 8),
    "all missing": (np.full(3, np.nan), 12),
    "big-endian": (np.array([1, 300], ">i4"), 4),
}


@pytest.mark.parametrize(("values", "size"), COLUMNS.values(), ids=COLUMNS)
def test_values_pack_small_and_come_back_exactly(values, size):
    packed = pack(values)

    assert len(packed) == 8 + size
    np.testing.assert_array_equal(unpack(packed), values)


@pytest.mark.filterwarnings("error")
def test_damaged_chunks_are_refused_and_never_crash():
    rng, chunks, refused = random.Random(7), [pack(values) for values, _ in COLUMNS.values()], 0
    for _ in range(20_000):
        chunk = bytearray(rng.choice(chunks))
        for _ in range(rng.randint(1, 3)):
            chunk[rng.randrange(min(len(chunk), 12))] = rng.choice([rng.randrange(11), rng.randrange(256)])
        try:
            values = unpack(bytes(chunk[: rng.choice([None, None, rng.randrange(20)])]))
        except Refused:
            refused += 1
        else:
            assert len(values) == int.from_bytes(chunk[4:8], "little")

    assert 0 < refused < 20_000
