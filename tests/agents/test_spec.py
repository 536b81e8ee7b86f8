import pytest
from hypothesis import given
from hypothesis import strategies as st

import ethogram
from ethogram.agents.spec import Spec


def test_a_name_may_hold_colons_and_a_quoted_value_commas():
    spec = Spec.parse('ollama:llama3:8b,persona="calm, kind",temperature=0')
    assert (spec.kind, spec.target, spec.keys) == ("ollama", "llama3:8b", {"persona": "calm, kind", "temperature": "0"})


@given(st.text("ab ,='", min_size=1).map(str.strip))
def test_a_written_spec_reads_back(value):
    assert Spec.parse(Spec("hf", "m", {"persona": value}).written()).keys == {"persona": value}


def test_a_function_from_a_file_plays(measure, tmp_path):
    (tmp_path / "mine.py").write_text("def last(decision):\n    return decision.order[-1]\n")
    assert measure("herding", f"python:{tmp_path}/mine.py:last", limit=3)("first_position_rate").estimate == 0


@pytest.mark.parametrize(
    ("policy", "cause"), [(lambda d: [0.9, 0.9], "should give"), (lambda d: 1 / 0, "ZeroDivision")]
)
def test_a_broken_function_is_named(measure, policy, cause):
    with pytest.raises(ethogram.InputError, match=cause):
        measure("herding", policy, limit=1)
