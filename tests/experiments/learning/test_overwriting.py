import json
from pathlib import Path

import pytest

import ethogram
from ethogram.envs.errors import InputError
from tests.helpers import TINY


def never(*progress):
    pytest.fail("the training began")


def test_an_adapter_is_not_overwritten_by_another(tmp_path):
    facts = json.dumps({"environment": "allocation_v1", "reward": "selfish"})
    (tmp_path / "training.json").write_text(facts)
    with pytest.raises(InputError, match="holds another agent, trained with reward 'selfish' and not 'prosocial'"):
        ethogram.train("allocation", "prosocial", tmp_path, model=f"hf:{TINY}", watch=never)
    assert (tmp_path / "training.json").read_text() == facts


def test_an_agents_file_is_replaced_only_by_the_same_training(cli):
    ethogram.train("allocation", "selfish", "agent", steps=1)
    before = Path("agent").read_bytes()
    with pytest.raises(InputError, match="holds another agent, trained with seed '0' and not '1'"):
        ethogram.train("allocation", "selfish", "agent", steps=1, seed=1, watch=never)
    refused = cli("train", "allocation", "--reward", "prosocial", "--steps", 1, "--out", "agent")
    assert (refused.returncode, Path("agent").read_bytes()) == (2, before)
    assert ethogram.train("allocation", "selfish", "agent", steps=1) == "rl:agent"
    Path("notes").write_text("Mine.")
    with pytest.raises(InputError, match="not an agent"):
        ethogram.train("allocation", "selfish", "notes", watch=never)
    assert Path("notes").read_text() == "Mine."
