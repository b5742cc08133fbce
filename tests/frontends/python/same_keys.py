import re

WORD = re.compile(r"(?P<word>\w+)|(\s)")


def by_flag(styles: dict[tuple[bool, str], int], bold: bool, name: str) -> int:
    return styles[bold, name] if (bold, name) in styles else 0  # proved


def other_flag(styles: dict[tuple[bool, str], int], bold: bool, name: str) -> int:
    return styles[not bold, name] if (bold, name) in styles else 0  # refuted


def literal_pair(cells: dict[tuple[int, int], int]) -> int:
    cells[0, 1] = 1
    print(cells[0, 1])  # proved
    return cells[1, 0]  # refuted


def true_is_one(cells: dict[tuple[int, str], int]) -> int:
    cells[1, "a"] = 1
    del cells[True, "a"]
    return cells[1, "a"]  # refuted


def not_empty(text: str) -> str:
    return text[0] if text not in ("", ".") else ""  # proved


def not_a_dot(text: str) -> str:
    return text[0] if text not in (".", "..") else ""  # refuted


def token(pattern: re.Pattern[str], text: str) -> None:
    if found := pattern.match(text):
        kind = found.lastgroup
        if kind:
            print(found.group(kind))  # proved
        if found.lastindex is not None:
            print(found.start(found.lastindex))  # proved


def unnamed(text: str) -> None:
    if found := WORD.match(text):
        print(found.group(found.lastgroup))  # refuted


def of_another(first: re.Match[str], second: re.Match[str]) -> None:
    if kind := first.lastgroup:
        print(second.group(kind))  # open
