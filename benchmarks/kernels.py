"""Loops for `native.py` to time. None has a written invariant."""

import numpy as np
from numpy.typing import NDArray

import hornbeam

Longs = NDArray[np.int64]
Ints = NDArray[np.int32]
Doubles = NDArray[np.float64]


@hornbeam.native
def binary_search(xs: Longs, keys: Longs) -> int:
    found = 0
    for key in keys:
        low, high = 0, len(xs)
        while low < high:
            middle = (low + high) // 2
            if xs[middle] < key:
                low = middle + 1
            else:
                high = middle
        if low < len(xs) and xs[low] == key:
            found += 1
    return found


@hornbeam.native
def substring_search(text: bytes, word: bytes) -> int:
    count = 0
    for start in range(len(text) - len(word) + 1):
        k = 0
        while k < len(word) and text[start + k] == word[k]:
            k += 1
        if k == len(word):
            count += 1
    return count


@hornbeam.native
def insertion_sort(xs: Longs) -> None:
    for i in range(1, len(xs)):
        moving = xs[i]
        j = i
        while j > 0 and xs[j - 1] > moving:
            xs[j] = xs[j - 1]
            j -= 1
        xs[j] = moving


@hornbeam.native
def _sift(xs: Longs, root: int, end: int) -> None:
    assert 0 <= root <= end <= len(xs)
    while 2 * root + 1 < end:
        child = 2 * root + 1
        if child + 1 < end and xs[child] < xs[child + 1]:
            child += 1
        if xs[root] >= xs[child]:
            return
        xs[root], xs[child] = xs[child], xs[root]
        root = child


@hornbeam.native
def heap_sort(xs: Longs) -> None:
    for root in range(len(xs) // 2 - 1, -1, -1):
        _sift(xs, root, len(xs))
    for end in range(len(xs) - 1, 0, -1):
        xs[0], xs[end] = xs[end], xs[0]
        _sift(xs, 0, end)


@hornbeam.native
def merge(a: Longs, b: Longs, out: Longs) -> None:
    assert len(out) == len(a) + len(b)
    i = j = 0
    for k in range(len(out)):
        if j == len(b) or (i < len(a) and a[i] <= b[j]):
            out[k] = a[i]
            i += 1
        else:
            out[k] = b[j]
            j += 1


@hornbeam.native
def hash_probe(table: Ints, keys: Ints) -> int:
    assert len(table) > 0
    mask, steps = len(table) - 1, 0
    for key in keys:
        at = (key * 40503) & mask
        for _ in range(64):
            if table[at] == 0 or table[at] == key:
                table[at] = key
                break
            at = (at + 1) & mask
            steps += 1
    return steps


@hornbeam.native
def sieve(flags: NDArray[np.uint8]) -> int:
    n, count = len(flags), 0
    for i in range(2, n):
        if flags[i] == 0:
            count += 1
            j = i * i
            while j < n:
                flags[j] = 1
                j += i
    return count


@hornbeam.native
def histogram(data: bytes, counts: Longs) -> None:
    assert len(counts) == 256
    for byte in data:
        counts[byte] += 1


@hornbeam.native
def stencil(grid: Doubles, out: Doubles) -> None:
    assert out.shape[0] == grid.shape[0] and out.shape[1] == grid.shape[1]
    rows, columns = grid.shape
    for i in range(1, rows - 1):
        for j in range(1, columns - 1):
            out[i, j] = 0.25 * (grid[i - 1, j] + grid[i + 1, j] + grid[i, j - 1] + grid[i, j + 1])


@hornbeam.native
def matrix_product(a: Doubles, b: Doubles, out: Doubles) -> None:
    assert a.shape[1] == b.shape[0] and out.shape[0] == a.shape[0] and out.shape[1] == b.shape[1]
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            factor = a[i, k]
            for j in range(b.shape[1]):
                out[i, j] += factor * b[k, j]


@hornbeam.native
def edit_distance(a: bytes, b: bytes) -> int:
    row = np.zeros(len(b) + 1, dtype=np.int64)
    for j in range(len(b) + 1):
        row[j] = j
    for i in range(1, len(a) + 1):
        diagonal = row[0]
        row[0] = i
        for j in range(1, len(b) + 1):
            above = row[j]
            row[j] = min(above + 1, row[j - 1] + 1, diagonal + (a[i - 1] != b[j - 1]))
            diagonal = above
    return row[len(b)]


@hornbeam.native
def decode_varints(data: bytes, out: Longs) -> int:
    assert len(out) >= len(data)
    count = value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        if byte < 128 or shift >= 49:
            out[count] = value
            count += 1
            value = shift = 0
        else:
            shift += 7
    return count


@hornbeam.native
def decode_runs(data: bytes, out: bytearray) -> int:
    at = 0
    for i in range(0, len(data) - 1, 2):
        length = data[i] & 15
        if at + length > len(out):
            break
        for k in range(length):
            out[at + k] = data[i + 1]
        at += length
    return at


@hornbeam.native
def sums_per_key(keys: NDArray[np.uint16], values: NDArray[np.int16]) -> int:
    assert len(keys) == len(values)
    sums = np.zeros(1024, dtype=np.int64)
    for i in range(len(keys)):
        sums[keys[i] & 1023] += values[i]
    best = sums[0]
    for total in sums:
        best = max(best, total)
    return best


@hornbeam.native
def total(xs: Ints) -> int:
    result = 0
    for i in range(len(xs)):
        result += xs[i]
    return result
