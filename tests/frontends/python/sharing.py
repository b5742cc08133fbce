from collections import Counter


def through_a_slice_of_a_tuple() -> int:
    row = [1]
    pair = (row, 2)
    pair[:1][0].clear()
    return row[0]  # refuted


def through_joined_tuples() -> int:
    row = [1]
    pair = (row,) + (1,)
    pair[0].clear()
    return row[0]  # refuted


def through_a_tuple_of_known_length() -> int:
    row = [1]
    rows = tuple([row, row])
    if len(rows) == 2:
        first, _ = rows
        first.clear()
    return row[0]  # refuted


def the_other_part_is_left_alone() -> int:
    pair = ([1], [2])
    first, second = pair
    first.clear()
    return second[0]  # proved


def extended_under_another_name(xs: list[int]) -> None:
    out = [0]
    alias = out
    out.extend(x // (2 - len(alias)) for x in xs)  # refuted


def extended_with_no_other_name(xs: list[int]) -> list[int]:
    out = [0]
    out.extend(xs[i] for i in range(len(xs)))  # proved
    return out


def all_of_a_set(xs: list[int]) -> None:
    if not all({x > 5 for x in xs}):
        assert 0 in xs  # refuted


def sum_of_a_set() -> None:
    assert sum({x // 2 for x in range(2, 4)}) == 2  # refuted


def any_of_a_dictionary(xs: list[int]) -> None:
    if xs and not any({x: 1 for x in xs if x > 5}):
        assert 0 in xs  # refuted


def a_counter_adds() -> int:
    counts: Counter[str] = Counter()
    counts["a"] = 1
    counts.update(a=1)
    return 1 // (counts["a"] - 2)  # refuted


def clear_rows(anything: list, rows: list[list[int]]) -> None:
    if rows and rows[0]:
        anything.clear()
        print(rows[0][0])  # open
