"""What all figures share: style, labels that stay text, and saving."""

import base64
import colorsys
import contextlib
import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ethogram.envs.core.settings import spelled

WIDTH, PHONE_WIDTH = 7.6, 3.7
FOR_PHONE = ContextVar("for_phone", default=False)
"""While this is set, figures are drawn narrow, with one panel across."""
COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#6a3d9a",
    "#8c6d31",
)  # after Okabe and Ito
MARKERS = "os^vP<X>h"
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ethogram",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextlib.contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")  # a browser draws the SVG with its own fonts
        yield


@dataclass(frozen=True)
class Picture:
    title: str
    figure: Figure
    caption: str = ""

    def saved(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind, {})
        with style():
            self.figure.savefig(buffer, format=kind, metadata=undated, dpi=150)
        return buffer.getvalue()

    @cached_property
    def _svg(self) -> bytes:
        """Both the page and the folder of figures hold it."""
        return self.saved("svg")

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self._svg).decode()


def label(value: object, width: int = 34) -> str:
    text = re.sub(r"[\x00-\x1f\x7f\ufffe\uffff]", " ", f"{value:g}" if isinstance(value, float) else spelled(value))
    width = min(width, 20 if width <= 34 else 44) if FOR_PHONE.get() else width
    return "\n".join(textwrap.wrap(in_words(text), width, max_lines=3, placeholder="…"))


def in_words(name: str) -> str:
    """A name as it is read: scripted:conformist,rate=0.3 becomes conformist (scripted, rate 0.3)."""
    if spec := re.fullmatch(r"(scripted:|hf:[^/,]+/)([^,/]+)((?:,\w+=[^,]*)*)", name):
        keys = ["scripted"] * (spec[1] == "scripted:") + spec[3].replace("=", " ").split(",")[1:]
        return spec[2] + (f" ({', '.join(keys)})" if keys else "")
    return name.replace("_", " ") if name.isidentifier() else name


def colour(index: int) -> str:
    """No two are the same: past the first eight, hues go round by the golden angle."""
    if index < len(COLOURS):
        return COLOURS[index]
    shades = colorsys.hls_to_rgb((0.98 + 0.381966 * (index - len(COLOURS))) % 1, 0.3 + 0.1 * (index % 3), 0.75)
    return "#" + bytes(round(255 * shade) for shade in shades).hex()


def look(index: int) -> dict[str, Any]:
    return {"color": colour(index), "marker": MARKERS[index % len(MARKERS)], "markersize": 4.5}


def panels(count: int, height: float, across: int = 3, extra: float = 0.0, **shared: Any) -> tuple[Figure, list[Any]]:
    """`height` is a row's, and `extra` is room for a legend."""
    columns = 2 if count == 4 and across == 3 else min(count, across)
    columns, width = (1, PHONE_WIDTH) if FOR_PHONE.get() else (columns, WIDTH)
    rows = -(-count // columns)
    figure = Figure((width, rows * height + extra), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for index in range(count, len(axes)):
        axes[index].set_visible(False)
        axes[index - columns].xaxis.set_tick_params(labelbottom=True)
    return figure, axes[:count]


def legend_room(entries: int) -> float:
    return 0.15 + 0.2 * (entries if FOR_PHONE.get() else -(-entries // 2))


def legend(figure: Figure, handles: dict[str, Any]) -> None:
    if handles:
        across = 2 if max(map(len, handles)) > 22 else min(len(handles), 4)
        figure.legend(
            list(handles.values()), list(handles), loc="outside lower center", ncols=1 if FOR_PHONE.get() else across
        )
