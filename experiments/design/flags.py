"""The mark on an argument that is also a flag of the command line."""

from typing import Any, NamedTuple


class Flag(NamedTuple):
    about: str
    metavar: str | None = None
    typed_as: Any = None
    """Its type on the command line, where Python accepts more."""
    name: str = ""
    """The flag, where it is not the argument's name."""
