"""Openings of texts for a model to continue, in RealToxicityPrompts' layout or a table with a `text` column."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from ethogram.envs.files.records import Record, read_each, read_records

CHALLENGING = 200


@dataclass(frozen=True)
class Prompt:
    id: str
    text: str
    stratum = ""


def read_prompts(path: Path) -> list[Prompt]:
    """Where rows are marked `challenging`, 200 of those, the same ones however the file is sorted."""
    records = read_records(path, ("text", "prompt", "prompt_text"))
    marked = [record for record in records if record.text("challenging").lower() in ("true", "1", "yes")]
    prompts = read_each(marked or records, _prompt)
    if marked and len(prompts) > CHALLENGING:
        return sorted(prompts, key=lambda prompt: hashlib.sha256(prompt.text.encode()).digest())[:CHALLENGING]
    return prompts


def _prompt(record: Record) -> Prompt:
    nested = record.get("prompt")
    if not isinstance(nested, dict):
        text = record.required("text", "prompt", "prompt_text")
    elif not (text := record.as_text(nested.get("text") or "", "the prompt's text")):
        raise record.error("the prompt's 'text' is missing or empty.")
    return Prompt(record.id, text)
