"""What a run leaves, and which error it reports, when it is stopped."""

import gc
import sqlite3

import pytest

import ethogram
from ethogram.experiments.store.blocks import Blocks
from ethogram.experiments.store.scores import Scorer


def test_a_failure_to_store_the_fits_does_not_hide_the_first_error(tmp_path, monkeypatch):
    def full(self):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(Scorer, "close", full)
    thresholds = gc.get_threshold()
    with pytest.raises(ethogram.InputError, match="ZeroDivisionError"):
        ethogram.run("herding", lambda decision: 1 // 0, out=tmp_path, limit=2)
    assert gc.get_threshold() == thresholds
    with pytest.raises(ethogram.Stopped, match="can't be written"):
        ethogram.run("herding", "scripted:first", out=tmp_path, limit=2)


def test_no_fit_rests_on_blocks_that_could_not_be_stored(tmp_path, monkeypatch):
    def slopes(folder):
        return ethogram.load(folder).results().filter(measure="confidence_gap_slope")["n"].sum()

    def full(self, *block):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch, pytest.raises(ethogram.Stopped, match="can't be written"):
        patch.setattr(Blocks, "write", full)
        ethogram.run("herding", "scripted:conformist", out=tmp_path, limit=20)
    assert slopes(tmp_path) == 0
    ethogram.run("herding", "scripted:conformist", out=tmp_path, limit=20)
    assert slopes(tmp_path) > 0
