"""A file's text, in whichever encoding it was saved, and the documents built on text."""

import contextlib
import json
import os
import re
import sys
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from ethogram.envs.errors import InputError, suggestion
from ethogram.envs.files.reading import reading_of

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 64

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be", "cp1252", "cp1251"]
"""Those that are detected. With more candidates, short Western files are taken for something else."""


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
    """The text with LF line ends, in the encoding that the user named, or else the likeliest of `ENCODINGS`."""
    given = reading_of(path).encoding
    encoding = given or _encoding_of(data)
    if encoding is None:
        raise InputError(f"{path}: not a text file, or in an encoding that must be named with --encoding.")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        advice = "Save it as UTF-8, or give --encoding."
        raise InputError(f"{path}, line {line}: not valid {encoding} text. {advice}") from None
    if "\0" in text:
        raise InputError(f"{path}: not a text file.")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")
    if not text.strip():
        raise InputError(f"{path}: the file is empty.")
    if not given and encoding != "utf-8":
        word = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)
        sample = f", as in {word[0]!r}" if word else ""
        notify(f"{path}: read as {encoding}{sample}. If that garbles it, give --encoding.")
    return unicodedata.normalize("NFC", text)


def _encoding_of(data: bytes) -> str | None:
    """Any bytes pass for a Windows code page, so a file with UTF-8 characters is held to UTF-8, damaged or not."""
    from charset_normalizer import from_bytes

    text = data.decode("utf-8", "replace")
    damaged = text.count("\ufffd") - data.count("\ufffd".encode())
    whole = len(text) - len(text.encode("ascii", "ignore")) - damaged
    if b"\0" not in data and (damaged <= 3 * whole or text.startswith("\ufeff")):
        return "utf-8"
    match = from_bytes(data, cp_isolation=ENCODINGS, threshold=1).best()
    return match.encoding.replace("_", "-") if match else None


def _check_depth(document: object) -> None:
    level = [document]
    for _ in range(MAX_DEPTH):
        contents = [one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list)]
        level = [value for values in contents for value in values if isinstance(value, dict | list)]
        if not level:
            return
    raise RecursionError


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    try:
        document = json.loads(text)
        _check_depth(document)
        return document
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line}, column {error.colno}: not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        cause = f"JSON nested past the limit of {MAX_DEPTH}, or a number too long"
        raise InputError(f"{path}, line {first_line}: {cause}.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(read_text(path))
        _check_depth(document)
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


def notify(message: str) -> None:
    """Tell the user how a file was read, where they might have expected something else."""
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """Text from files and models can't move the cursor or retitle the window."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
