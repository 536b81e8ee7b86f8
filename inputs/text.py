"""A file's text, in whichever encoding it was saved, and the documents built on text."""

import codecs
import contextlib
import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from ethogram.inputs.errors import InputError, suggestion

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 64

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1) if path.stat().st_size <= MAX_BYTES else None
    except FileNotFoundError:
        siblings = sorted(p.name for p in path.parent.glob("*"))[:2000]
        raise InputError(f"{path}: no such file.{suggestion(path.name, siblings)}") from None
    except OSError as error:
        raise InputError(f"{path}: can't be read ({error.strerror}).") from None
    if data is None or len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MiB.")
    return data


def read_text(path: Path) -> str:
    return decoded(read_bytes(path), path)


def decoded(data: bytes, path: Path) -> str:
    """The text with LF line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not valid {encoding} text. Save the file as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{path}: not a text file.")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")
    if not text.strip():
        raise InputError(f"{path}: the file is empty.")
    return unicodedata.normalize("NFC", text)


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:400]
    if head[1::2].count(0) > len(head) / 4:
        return "utf-16-le"
    if head[::2].count(0) > len(head) / 4:
        return "utf-16-be"
    # A file with any well-formed UTF-8 beyond ASCII is UTF-8, damaged or not: Windows-1252 would garble it.
    return "cp1252" if not data.isascii() and data.decode("utf-8", "ignore").isascii() else "utf-8"


def _shallow(document: Any, text: str) -> Any:
    level = [document] if len(text) > MAX_DEPTH else []
    for _ in range(MAX_DEPTH):
        inner = (one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list))
        if not (level := [value for values in inner for value in values if isinstance(value, dict | list)]):
            return document
    raise RecursionError


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return _shallow(json.loads(text), text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}, column {error.colno}: not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{path}, line {first_line}: JSON nested past the limit of {MAX_DEPTH}, or a number too long."
        ) from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        document: dict[str, Any] = _shallow(tomllib.loads(text := read_text(path)), text)
        return document
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{path}: TOML nested past the limit of {MAX_DEPTH}.") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is whole."""
    in_place = path.exists() and not path.is_file()  # a pipe or a device
    partial = path if in_place else path.resolve().with_name(f".{path.name}.{os.getpid()}.part")
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
            if not in_place:
                partial.replace(path.resolve())
        finally:
            if not in_place:
                partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: can't be written ({error.strerror}).") from None


def printable(text: str) -> str:
    """Text from files and models can't move the cursor or retitle the window."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
