def sort_in_place(values: list[int]) -> None:
    for end in range(1, len(values)):
        moving, at = values[end], end - 1
        while at >= 0 and values[at] > moving:  # proved
            values[at + 1] = values[at]  # proved
            at -= 1
        values[at + 1] = moving  # proved
    assert all(values[k] <= values[k + 1] for k in range(len(values) - 1))  # proved


def first_not_below(values: list[int], wanted: int) -> None:
    assert all(values[k] <= values[k + 1] for k in range(len(values) - 1))
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        if values[middle] < wanted:  # proved
            low = middle + 1
        else:
            high = middle
    assert all(values[k] < wanted for k in range(low))  # proved
    assert low < len(values)  # refuted


def parents(n: int) -> None:
    table = [0] * n
    for i in range(1, n):
        table[i] = table[i // 2] + 1  # proved
    assert all(table[k] <= k for k in range(n))  # proved
    assert all(table[k] < 3 for k in range(n))  # refuted
