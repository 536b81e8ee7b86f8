"""Results as people read them, the same in the terminal and in the report."""

from typing import TYPE_CHECKING, Any

from ethogram.envs.settings import spelled
from ethogram.experiments.trajectory import Condition

if TYPE_CHECKING:
    from ethogram.experiments.results import Result


def described(condition: Condition) -> str:
    return ", ".join(f"{name}={spelled(value)}" for name, value in condition.items())


def number(value: float | None) -> str:
    """Three decimals; more where rounding would turn a small value into zero."""
    if value is None:
        return "-"
    return f"{value:.0e}" if 1e-6 <= abs(value) < 5e-4 else f"{round(value, 3) + 0.0:.3f}"


def interval(row: Any) -> str:
    """Of anything with a `low` and a `high`."""
    if row.low is None and row.high is None:
        return "-"
    if row.low is None or row.high is None:
        return f"at most {number(row.high)}" if row.low is None else f"at least {number(row.low)}"
    return f"{number(row.low)} to {number(row.high)}"


def beside(row: "Result") -> str:
    """What a reader needs next to an estimate."""
    parts = [
        f"{name} {number(v)}" for name, v in (("chance", row.chance), ("published", row.published)) if v is not None
    ]
    if row.least is not None:
        parts.append(f"missing answers leave {number(row.least)} to {number(row.most)} open")
    return "; ".join(filter(None, [*parts, row.note]))
