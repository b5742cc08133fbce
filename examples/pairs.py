def interleave(xs: list[int]) -> list[int]:
    out = [0] * (2 * len(xs))
    at = 0
    for x in xs:
        out[at + 1] = x
        at += 2
    return out
