"""Writes the reference marks that reports show, from runs of open models. Usage: make_marks.py FOLDER...

The runs play `split:test`, a random quarter of a study's default items, and their marks stand for that whole set.
"""

import json
import sys
from pathlib import Path

from ethogram.experiments.analysis.results import score_runs
from ethogram.experiments.design.experiment import Part
from ethogram.experiments.engine.jobs import jobs_of
from ethogram.report.references import FILE, marks_of

marks = [mark for folder in sys.argv[1:] for mark in marks_of(score_runs([Path(folder)]))]
for design in (mark["design"] for mark in marks):
    if design["item_set"] == "split:test":
        design["item_set"] = jobs_of([Part(design["study"], ["scripted:random"], limit=1)], 0)[0].item_set
FILE.write_text("[\n" + ",\n".join(map(json.dumps, marks)) + "\n]\n")
