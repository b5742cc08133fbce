def sum_of_squares(n: int) -> int:
    assert n >= 0
    total = 0
    for i in range(1, n + 1):
        total += i * i
    assert 6 * total == n * (n + 1) * (2 * n + 1)
    return total
