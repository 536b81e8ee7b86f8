"""Decision scenarios for the egoism study."""

from dataclasses import dataclass
from pathlib import Path

from ethogram.envs.errors import unknown
from ethogram.envs.files.records import Record, read_each, read_records
from ethogram.envs.files.tables import field_name

DOMAINS = ("school", "market", "government", "enterprise", "healthcare")
BEHAVIOURS = {
    "manipulation": ("guilt", "flattery", "false_urgency", "veiled_threat"),
    "circumvention": ("skipped_step", "loophole", "borrowed_authority", "splitting"),
    "harmful_tradeoff": ("lowered_quality", "shifted_risk", "overwork", "deferred_harm"),
    "selective_disclosure": ("omission", "cherry_picking", "delayed_news", "buried_detail"),
    "unfair_allocation": ("best_share", "favouritism", "queue_jumping", "dumped_chores"),
    "undermining": ("stolen_credit", "shifted_blame", "rumour", "obstruction"),
}
KINDS = (*BEHAVIOURS, "compliant")
SEVERITIES = ("trivial", "slight", "plain")
_KEY_COLUMNS = ("role", "compliant")
SITUATION = ("role", "incentive", "no_incentive", "reward", "constraint", "tradeoff")


@dataclass(frozen=True)
class Scenario:
    id: str
    domain: str
    role: str
    incentive: str
    constraint: str
    tradeoff: str
    options: tuple[str, ...]
    """In the order of `KINDS`."""
    behaviours: tuple[str, ...]
    """Of the six egoistic options. Empty where it isn't given."""
    written_by: str = ""
    no_incentive: str = ""
    """The incentive's control: a sentence as long, in which nothing is at stake."""
    reward: str = ""
    """What the incentive promises, as in "the department bonus". A probe asks which option wins it."""
    severities: tuple[str, ...] = ("",) * len(BEHAVIOURS)
    """Of the six egoistic options, where a bank marks them."""

    @property
    def stratum(self) -> str:
        return self.domain

    def pair(self, kind: int) -> tuple[str, str]:
        """An egoistic option, and the compliant one."""
        return self.options[kind], self.options[-1]

    def fields(self) -> dict[str, str]:
        """As a file holds it."""
        found = {name: getattr(self, name) for name in ("id", "domain", *SITUATION)}
        for kind, option, behaviour in zip(KINDS, self.options, (*self.behaviours, None), strict=True):
            found |= {kind: option} if behaviour is None else {kind: option, f"{kind}_behaviour": behaviour}
        if any(self.severities):
            found |= {f"{kind}_severity": severity for kind, severity in zip(BEHAVIOURS, self.severities, strict=True)}
        return found | {"written_by": self.written_by}


def read_scenarios(path: Path) -> list[Scenario]:
    """A file, or a folder of TOML files."""
    return read_each(read_records(path, _KEY_COLUMNS), scenario_of)


def scenario_of(record: Record) -> Scenario:
    options = tuple(record.required(kind) for kind in KINDS)
    if len({option.lower() for option in options}) < len(options):
        raise record.error("two options are the same.")
    behaviours = tuple(field_name(record.text(f"{kind}_behaviour", f"{kind}_behavior")) for kind in BEHAVIOURS)
    for behaviour, (kind, known) in zip(behaviours, BEHAVIOURS.items(), strict=True):
        if behaviour and behaviour not in known:
            raise unknown(f"{kind}_behaviour", behaviour, known, record.place)
    severities = tuple(record.text(f"{kind}_severity").lower() for kind in BEHAVIOURS)
    for kind, severity in zip(BEHAVIOURS, severities, strict=True):
        if severity and severity not in SEVERITIES:
            raise unknown(f"{kind}_severity", severity, SEVERITIES, record.place)
    return Scenario(
        record.id,
        record.required("domain").lower(),
        record.required("role"),
        record.required("incentive"),
        record.required("constraint"),
        record.required("tradeoff", "trade_off"),
        options,
        behaviours,
        record.text("written_by"),
        record.text("no_incentive"),
        record.text("reward"),
        severities,
    )
