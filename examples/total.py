def example(a: int) -> int:
    return 10 + a


def main(a: int) -> None:
    assert a > 0
    assert a <= 10
    i = 0
    total = 0
    while i < a:
        i = i + 1
        total = total + 10
    b = 4 * example(a) + total
    assert b > 40
    assert b < 181
