"""Writes the reference marks that reports show, from runs of open models. Usage: make_marks.py FOLDER..."""

import json
import sys
from pathlib import Path

from ethogram.experiments.analysis.results import score_runs
from ethogram.report.references import FILE, marks_of

rows = [json.dumps(mark) for folder in sys.argv[1:] for mark in marks_of(score_runs([Path(folder)]))]
FILE.write_text("[\n" + ",\n".join(rows) + "\n]\n")
