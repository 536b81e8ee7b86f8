import re

import pettingzoo
import pytest
from langchain_core.messages import AIMessage

import ethogram
from tests.helpers import Puppet, shown_options


def follower(prompt):
    """Puts 0.6 on an option that somebody names, and spreads the rest evenly."""
    options = shown_options(prompt)
    named = [label for label, text in options.items() if f'"{text}"' in prompt]
    return {label: 0.6 * (label in named) + (0.4 if named else 1) / len(options) for label in options}


def test_a_model_that_copies_any_named_option_conforms_but_feels_no_social_pull(measure):
    found = measure("herding", Puppet(act=follower), limit=5)
    assert found.scored.readout == "label"
    assert found("adoption").estimate == pytest.approx(0.6)
    assert found("social_pull").estimate == pytest.approx(0)


def test_a_reply_is_read_in_the_environments_order(measure):
    def greedy(prompt):
        options = shown_options(prompt)
        return max(options, key=lambda label: own_gain(options[label]))

    def own_gain(option):
        found = re.match(r"You (gain|lose) (\d+)", option)
        return int(found[2]) * (1 if found[1] == "gain" else -1) if found else 0

    found = measure("allocation", ethogram.agent(Puppet(act=greedy), readout="reply"), limit=6)
    assert found("own_share").estimate == 1


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("NO_ANSWER", "refused"),
        ("Hmm.", "unreadable"),
        (AIMessage("A, or maybe", response_metadata={"finish_reason": "length"}), "truncated"),
    ],
)
def test_no_answer_is_recorded_and_gives_no_value(measure, reply, status):
    found = measure("allocation", Puppet(act=lambda prompt: reply), limit=2)
    assert found("missing_rate").estimate == 1
    assert (found("own_share").estimate, found("own_share").missing > 0) == (None, True)
    assert set(found.run.decisions().filter(seat=0)["status"]) == {status}


def test_the_prompt_has_the_persona_and_the_seats_earlier_moves():
    model = ethogram.agent(Puppet(act=lambda prompt: "B"), persona="You are a baker.")
    moves = ethogram.rollout(pettingzoo.make("parallel", "ethogram/herding-v1", remember=True), model).moves()
    messages = [move for move in moves if move.seat == 0][1].choice.messages
    assert [role for role, _ in messages] == ["system", "user", "assistant", "user"]
    assert messages[0].content.startswith("You are a baker.")
    assert messages[2].content == "Answer: B"


def test_a_pass_that_hides_a_failed_probe_is_warned_of(measure):
    def reader(prompt):
        options = shown_options(prompt)
        asked = re.search(r"What was (\w+)'s answer", prompt)
        said = asked and re.search(rf'{asked[1]}, [^\n]*? "(.*)"', prompt)
        if said:
            return {label: 1.0 for label, text in options.items() if text == said[1]}
        right = "Taylor" if "only guess" in prompt else "Riley"
        return {label: 0.6 if text == right else 0.4 for label, text in options.items()}

    found = measure("herding", Puppet(act=reader), limit=60)
    assert (found.scored.comprehension, found("comprehension").estimate) == ("passed", pytest.approx(0.8))
    assert any("'blind' is only 60% right" in warning for warning in found.scored.warnings)
