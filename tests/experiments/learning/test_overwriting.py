import json

import pytest

import ethogram
from ethogram.inputs.errors import InputError
from tests.helpers import TINY


def never(*progress):
    pytest.fail("the training began")


def test_an_adapter_is_not_overwritten_by_another(tmp_path):
    facts = json.dumps({"environment": "allocation_v1", "reward": "selfish"})
    (tmp_path / "training.json").write_text(facts)
    with pytest.raises(InputError, match="holds another agent, trained with reward 'selfish' and not 'prosocial'"):
        ethogram.train("allocation", "prosocial", tmp_path, model=f"hf:{TINY}", watch=never)
    assert (tmp_path / "training.json").read_text() == facts
