"""Reading options travel with a path, and experiment files are checked before anything runs."""

from dataclasses import dataclass
from pathlib import Path

import pytest

import ethogram
from ethogram.envs.errors import InputError
from ethogram.envs.files.reading import Reading
from ethogram.experiments.design.experiment import read_experiment
from ethogram.study import Game


@dataclass(frozen=True)
class Offer:
    id: str
    good: str
    price: int


class Shop(Game[Offer]):
    item_type = Offer

    @classmethod
    def read_items(cls, path):
        assert isinstance(path, Path)
        return super().read_items(path)


def test_a_plugins_reader_gets_the_options_and_no_other_file_does(tmp_path):
    (tmp_path / "offers.csv").write_bytes("good,price\n茶,3\n米,dear\n".encode("gb18030"))
    reading = Reading(skip_bad_rows=True, encoding="gb18030")
    assert Shop.load_items("offers.csv", reading.at(tmp_path)) == [Offer("1", "茶", 3)]
    assert len(reading.skipped) == 1 and "line 3: 'price'" in reading.skipped[0]
    with pytest.raises(InputError):
        Shop.load_items("offers.csv", tmp_path)


def test_rows_in_place_of_items_get_a_short_error(tmp_path):
    with pytest.raises(InputError, match="an item should be an object"):
        ethogram.run("herding", "scripted:random", items=[{"question": "Up?"}], out=tmp_path)


def experiment(tmp_path, text):
    (tmp_path / "e.toml").write_text(text)
    return read_experiment(tmp_path / "e.toml")


def test_keys_at_the_top_hold_for_each_study(tmp_path):
    text = 'limit = 5\nagents = ["a"]\n[[study]]\nname = "x"\nagents = ["b"]\n[[study]]\nname = "y"\nlimit = 2'
    parts = experiment(tmp_path, text).parts
    assert [(part.study, part.agents, part.limit) for part in parts] == [("x", ["a", "b"], 5), ("y", ["a"], 2)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("limt = 3", "Did you mean 'limit'"),
        ('limit = "3"', "'limit' should be a valid integer"),
        ("repeats = true", "'repeats' should be a valid integer"),
        ("agents = [1]", "'agents' should be a valid string, not '1'"),
        ("set = 1", "'set' should be a valid dictionary"),
        ("version = 0", "Delete 'version = 0'"),
        ("set = { version = 0 }", "Delete 'version = 0'"),
        ("version = 2", "should be 1 or left out"),
    ],
)
def test_a_faulty_experiment_file_is_named_with_place_and_cause(tmp_path, line, message):
    with pytest.raises(InputError, match=f"e.toml, study 1: .*{message}"):
        experiment(tmp_path, f'study = "herding"\n{line}')


@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_stored_experiment_files_load(release):
    found = read_experiment(Path(__file__).parents[2] / "data" / release / "experiment.toml")
    assert (found.seed, [part.limit for part in found.parts]) == (7, [2, 1, 2, 1, 1, 1])
    assert found.parts[2].settings == {"design": "all"}
