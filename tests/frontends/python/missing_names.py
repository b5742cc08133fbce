"""Attributes and globals that may have no value of their own."""

from typing import Any


class Settings:
    def __init__(self, is_named: bool) -> None:
        self._values: dict[str, str] = {}
        self._size = 1
        if is_named:
            self._name = "main"

    def __getattr__(self, name: str) -> Any:
        return self._values.get(name)

    def title(self) -> str:
        return self._name.title()  # refuted

    def share(self) -> int:
        return 10 // self._size  # proved


class Options(dict):
    __getattr__ = dict.get


def host(settings: Settings) -> str:
    return settings.host.lower()  # refuted


def port() -> int:
    return Options().port + 1  # refuted


def _load(text: str) -> None:
    global _limit
    if not text:
        return
    _limit = int(text)


_load("")


def limit() -> int:
    return _limit  # open
