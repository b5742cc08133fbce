from dataclasses import dataclass


@dataclass
class Slot:
    count: int
    total: int


def count_into(slots: list[Slot], readings: bytes) -> None:
    assert len(slots) > 0 and all(slot.count == 0 and slot.total == 0 for slot in slots)
    for reading in readings:
        slot = slots[reading % len(slots)]  # proved
        slot.count += 1
        slot.total += reading
    assert all(slot.count <= len(readings) for slot in slots)  # proved
    assert all(slot.total <= 255 * slot.count for slot in slots)  # proved
    assert all(slot.count < 2 for slot in slots)  # refuted


def bump(counts: list[int], at: int) -> None:
    assert 0 <= at < len(counts)
    counts[at] += 1  # proved


def across_calls(keys: list[int]) -> None:
    counts = [0] * 8
    for key in keys:
        bump(counts, key & 7)  # proved
    assert all(count <= len(keys) for count in counts)  # proved
