import re
from typing import ClassVar

SIZE = re.compile(r"(\d+)(?P<unit>[km]b)?")


def split_after_a_test(line: str) -> str:
    if "=" in line:
        name, value = line.split("=", 1)  # proved
        return line.split("=")[1] + name + value  # proved
    if line.count(":") == 2:
        _, middle, _ = line.split(":")  # proved
        return middle
    return line.split(",")[0] + line.split(",")[1]  # refuted


def words(line: str) -> str:
    initials = "".join(word[0] for word in line.split())  # proved
    if line.strip():
        return initials + line.split()[0]  # proved
    return line.split()[0]  # refuted


def found(text: str, mark: str) -> str:
    at = text.find(":")
    if at != -1:
        return text[at] + text[text.index(":")]  # proved
    at = text.find(mark)
    return text[at] if at >= 0 else ""  # refuted


def prefixes(text: str) -> str:
    if text.startswith(("0x", "0b")):
        return text[1]  # proved
    if text.isdigit() or text == "-":
        return text[0]  # proved
    return text.lower()[0] if text else text[-1]  # refuted


def groups(text: str) -> str:
    if (match := SIZE.match(text)) is None:
        return ""
    assert 0 < match.end() <= len(text)  # proved
    digits = match[1][0]  # proved
    return digits + match["unit"].upper()  # refuted


def characters(code: int, text: str) -> str:
    for letter in text:
        if "0" <= letter <= "9":
            return "zero one"[ord(letter) - 50] if letter < "9" else chr(ord(letter) + 1)  # proved
    return chr(code)  # refuted


def templates(name: str) -> str:
    greeting = "{} and {other}".format(name, other=1)
    return f"{greeting}!"[0] + "{0} {1}".format(name)  # refuted


def floats(total: float, weight: float) -> float:
    if weight > 0:
        return total / weight + total / (weight + 1.0)  # proved
    return total / max(weight, 0.5) + total / weight  # refuted


def converted(line: str) -> int:
    if line.count(".") == 1:
        major, minor = map(int, line.split("."))  # proved
        name, _, _ = (part.strip() for part in line.partition("."))  # proved
        return major + minor + len(name)
    match = SIZE.match(line)
    return len(match.groupdict()["unit"] or "") if match else 0  # proved


def optional(name: str | None, fallback: str | None) -> int:
    shown = name or fallback
    if name is not None and name:
        return len(shown)  # proved
    return len(shown)  # refuted


def through_a_saved_method(text: str) -> str:
    find = text.find
    at = find("a")
    return text[at] if at >= 0 else ""  # proved


def through_a_method_of_another_text(text: str, other: str) -> str:
    find = text.find
    text = other
    at = find("a")
    return text[at] if at >= 0 else ""  # refuted


class Scanner:
    WORD: ClassVar[re.Pattern[str]] = re.compile("(a)(b)?")

    def first(self, text: str) -> str:
        found = self.WORD.match(text)
        return found[1].upper() if found else ""  # proved
