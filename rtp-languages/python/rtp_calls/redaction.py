"""Tells secrets by their names and shapes, and remembers them to know them again elsewhere."""

from __future__ import annotations

import re
from json.encoder import encode_basestring_ascii

from . import __builtins__  # noqa: F401

# A shorter secret, such as "admin", would hide every text that happens to contain it.
_SHORTEST = 6
_LONGEST_NAME = 64
_MOST_CACHED = 10_000

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_TEXT = r'"(?:[^"\\]|\\.)*"'
_WRITTEN_TEXT = re.compile(r'\{"(?:str|bytes)":' + _TEXT + r'\}|,"text":' + _TEXT)


def _words(name: str) -> str:
    words = "_" + "_".join(_WORD.findall(name[-_LONGEST_NAME:])).lower() + "_"
    # As in `PGPASSWORD`.
    return words.replace("password_", "_password_").replace("__", "_")


class Secrets:
    """The rules come from rtp, which applies the same ones to imported logs."""

    def __init__(self, names: list[str], shapes: list[str]) -> None:
        self._names = names
        self._shapes = [re.compile(shape) for shape in shapes]
        self._verdicts: dict[str, bool] = {}
        self._harmless: set[str] = set()
        self.known: list[str] = []
        """Values that were seen under a secret's name, as they would be spelt in JSON."""

    def has_name(self, name: str) -> bool:
        verdict = self._verdicts.get(name)
        if verdict is None:
            words = _words(name)
            verdict = any(secret in words for secret in self._names)
            if len(self._verdicts) < _MOST_CACHED:
                self._verdicts[name] = verdict
        return verdict

    def has_shape(self, text: str) -> bool:
        if text in self._harmless:
            return False
        found = any(shape.search(text) for shape in self._shapes)
        if not found and len(text) < 100 and len(self._harmless) < _MOST_CACHED:
            self._harmless.add(text)
        return found

    def remember(self, name: str, text: str) -> None:
        if len(text) >= _SHORTEST:
            spelt = encode_basestring_ascii(text[:64])[1:-1]
            # What `cookie_domain` holds is only about a secret, and harmless elsewhere.
            if spelt not in self.known and _words(name).endswith(("_key_", *self._names)):
                self.known.append(spelt)


def scrub(lines: str, secrets: list[str]) -> str:
    """Redacts each text in these JSON lines that contains one of `secrets`."""
    found = [secret for secret in secrets if secret in lines]

    def redact(match: re.Match[str]) -> str:
        key, _, text = match.group().partition(":")
        if not any(secret in text for secret in found):
            return match.group()
        return "" if key == ',"text"' else '"redacted"'

    return _WRITTEN_TEXT.sub(redact, lines) if found else lines
