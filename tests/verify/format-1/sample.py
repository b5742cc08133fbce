def fill(xs: list[int], step: int) -> int:
    assert step > 0
    total = 0
    for i in range(len(xs)):
        xs[i] = step
        total += 3
    assert total == 3 * len(xs)
    assert all(x > 0 for x in xs)
    return total // len(xs)


def unknown(action) -> None:
    size = len(action())
    assert size > 0
