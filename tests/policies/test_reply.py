import json

import pytest

from ethogram.policies.llm.reply import read_reply
from tests.helpers import ROOT

CASES = [json.loads(line) for line in (ROOT / "tests/data/replies.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["reply"][:40])
def test_a_reply_gets_its_right_reading(case):
    status, place = read_reply(case["reply"], [option[3:] for option in case["shown"]])
    assert (status, None if place is None else "ABCDEFGHIJ"[place]) == (case["status"], case["label"])
