def slices(xs: list[int], text: str) -> None:
    assert len(xs) >= 3
    size = len(xs)
    assert len(xs[1:-1]) == size - 2 and xs[::-1][0] == xs[-1]  # proved
    assert len(text[:2] + text[2:]) == len(text)  # proved
    assert len(text[:2]) == 2  # refuted


def methods(xs: list[int]) -> None:
    size = len(xs)
    xs.insert(0, 7)
    xs.extend([8, 9])
    assert xs.pop() == 9 and xs[0] == 7 and len(xs) == size + 2  # proved


def one_list_twice(a: list[int], b: list[int]) -> None:
    size = len(a)
    b += [1]
    assert len(a) == size  # refuted


def a_copy_is_apart(a: list[int]) -> None:
    size, b = len(a), list(a)
    b += [1]
    assert len(a) == size  # proved


def shared_rows(n: int) -> None:
    assert n >= 2
    shared = [[0] * n] * n
    shared[0][0] = 1  # proved
    assert shared[1][0] == 0  # refuted


def own_rows(n: int, m: int) -> None:
    table = [[0] * m for _ in range(n)]
    for i in range(n):
        for j in range(m):
            table[i][j] = i  # proved


def ragged(grid: list[list[int]]) -> int:
    assert len(grid) > 1 and len(grid[0]) > 0
    return grid[1][0]  # refuted


def square(grid: list[list[int]]) -> int:
    assert all(len(row) == len(grid) for row in grid)
    return sum(grid[i][i] for i in range(len(grid)))  # proved


def table_of_bytes(data: bytes) -> None:
    counts = [0] * 256
    for byte in data:
        counts[byte] += 1  # proved
    assert all(count >= 0 for count in counts)  # proved


def ordered(n: int, weigh) -> int:
    xs = [3, 1]
    for i in range(n):
        xs.append(i)
    top = max(xs[2:], default=-1)
    assert n > 0 or top == -1  # proved
    assert top >= 0  # refuted
    lightest = min(xs, key=weigh)
    by_weight = sorted(xs, key=weigh)
    xs.sort(reverse=True)
    assert len(by_weight) == len(xs) >= 2  # proved
    assert xs[0] <= xs[1]  # open
    return lightest


def key_that_clears(xs: list[int]) -> int:
    assert len(xs) == 2
    ys = sorted(xs, key=lambda x: xs.clear() or x)
    first = ys[1]  # proved
    return first + xs[0]  # refuted


def half_sorted() -> None:
    xs = [2, 1, 3]
    try:
        xs.sort(key={1: 1, 2: 2, 3: None}.get)
    except TypeError:
        assert len(xs) == 3  # proved
        assert xs[0] == 2  # open


def stored_through_a_slice(at) -> None:
    rows = [(1, 2)]
    rows[at] = ((1,), (2,))
    for _, _ in rows:  # open
        pass


def stored_at_a_number(at) -> None:
    rows = [(1, 2)]
    rows[at - 1] = (3, 4)
    for _, _ in rows:  # proved
        pass


def stored_as_declared(rows: list[tuple[int, int]], at) -> None:
    rows[at] = (3, 4)
    for _, _ in rows:  # proved
        pass
