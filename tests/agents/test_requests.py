"""What is sent to a server, and what is read from its answer."""

import math

import pytest
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

import ethogram
from ethogram.agents import retrying
from ethogram.agents.agent import closing
from ethogram.agents.hosted import openai
from ethogram.agents.hosted.completion import from_langchain, response_to, written
from ethogram.agents.hosted.failures import cap_too_large
from ethogram.agents.waiting import wait_for
from ethogram.envs.errors import Stopped
from ethogram.experiments.engine.readout import TRIAL
from ethogram.policies.llm.model import Request
from tests.helpers import TINY, Puppet
from tests.server import Server, error

SCORING = Request(TRIAL, candidates=(("A",), ("B",)))


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_WAIT", 0.002)


@pytest.mark.parametrize(
    "spec",
    ["openai:m,base_url={}/v1", "anthropic:m,base_url={}", "ollama:m,base_url={}", "langchain:openai:m,base_url={}/v1"],
)
def test_a_response_names_the_model_that_the_server_names(spec):
    with Server(before=lambda body: body.update(model="fallback")) as server:
        player = ethogram.agent(spec.format(server.url), api_key="unused-key")

        async def ask():
            scores = [await player.backend.ask(SCORING)] if "label" in player.backend.readouts else []
            return [await player.backend.ask(Request(TRIAL, cap=20)), *scores]

        assert {response.model for response in wait_for(closing([player], ask()))} == {"fallback"}


def test_the_responses_api_ends_a_whole_reply_with_completed():
    assert written(from_langchain(AIMessage("A", response_metadata={"finish_reason": "completed"}))).stop == "done"
    assert written(from_langchain(AIMessage("A", response_metadata={"finish_reason": "incomplete"}))).stop == "broken"


@pytest.mark.parametrize("shares", [(0.45, 0.01), (0.46, 0.46)])
def test_tokens_that_print_alike_are_added_and_an_exact_duplicate_counts_once(shares):
    top = [{"token": token, "logprob": math.log(p)} for token, p in zip("BAA", (0.54, *shares), strict=True)]
    answer = AIMessage("B", response_metadata={"logprobs": {"content": [{"top_logprobs": top}]}})
    assert response_to(SCORING, from_langchain(answer)).probabilities == pytest.approx((0.46, 0.54))


@pytest.mark.parametrize(
    "refusal",
    [
        (429, "You reached the project's limit [project_spend_limit_exceeded]"),
        (400, "You have reached your specified API usage limits. You will regain access on 2027-01-01."),
        (429, "Your project has exceeded its monthly spending cap."),
        (403, "Key limit exceeded (total limit)"),
        (429, "Budget has been exceeded! Current cost: 5.0, Max budget: 1.0"),
    ],
)
def test_a_spend_limit_ends_the_run_at_once(measure, refusal):
    with Server(before=lambda body: error(*refusal)) as server, pytest.raises(Stopped, match="spend limit"):
        measure("herding", server.spec(), limit=2)
    assert len(server.requests) == 1


def test_a_request_never_goes_without_its_cap(measure):
    def serve(body):
        return error(400, "max_tokens is too large: 900") if body.get("max_tokens", 0) > 500 else None

    with Server(before=serve) as server:
        found = measure("herding", server.spec(",readout=reply,max_tokens=900"), limit=1)
    assert set(found.run.decisions()["status"]) == {"ok"}
    assert all(body.get("max_tokens", math.inf) <= 900 for body in server.requests)


@pytest.mark.parametrize(
    ("text", "is_the_cap"),
    [
        ("max_tokens is too large: 20000. This model supports at most 4096 completion tokens", True),
        (
            "maximum context length is 4096 tokens. You requested 9100 (100 in the messages, 9000 in the completion)",
            True,
        ),
        (
            "maximum context length is 4096 tokens. You requested 9100 (9000 in the messages, 100 in the completion)",
            False,
        ),
        ("prompt is too long", False),
    ],
)
def test_a_cap_that_is_too_large_is_told_from_a_prompt_that_is_too_long(text, is_the_cap):
    assert cap_too_large(400, text) == is_the_cap


@pytest.mark.parametrize(
    ("lacking", "readout", "kept"),
    [({"min_p"}, "label", "top_k"), ({"logprobs"}, "reply", "min_p"), ({"temperature", "logprobs"}, "reply", "model")],
)
def test_openrouter_must_honour_parameters_and_ours_do_not_make_a_call_fail(
    measure, monkeypatch, lacking, readout, kept
):
    def serve(body):
        return (
            error(404, "No endpoints found that can handle the requested parameters.") if lacking & set(body) else None
        )

    monkeypatch.setattr(openai, "OPENROUTER", "127.0.0.1")
    with Server(before=serve) as server:
        assert measure("herding", server.spec(), limit=1).scored.readout == readout
    assert all(body["provider"] == {"require_parameters": True} for body in server.requests)
    assert kept in server.requests[-1]


@pytest.mark.parametrize(("key", "value"), [("temperature", 0), ("temperature", 0.7), ("reasoning_effort", "high")])
def test_auto_picks_a_readout_in_which_a_setting_takes_effect(measure, key, value):
    with Server() as server:
        found = measure("herding", server.spec(f",{key}={value}"), limit=1)
    assert (found.scored.readout, {body[key] for body in server.requests}) == ("reply", {value})


def test_a_model_object_keeps_its_temperature_and_a_temperature_of_1_keeps_label(measure):
    with Server() as server:
        model = ChatOpenAI(model="m", base_url=f"{server.url}/v1", api_key="k", temperature=0)
        assert measure("herding", model, limit=1).scored.readout == "reply"
        assert {body["temperature"] for body in server.requests} == {0}
        assert measure("herding", server.spec(",temperature=1,max_tokens=9"), limit=1).scored.readout == "label"


def test_a_local_model_with_a_temperature_is_read_by_reply():
    assert ethogram.agent(f"hf:{TINY},temperature=0").readout == "reply"
    with pytest.raises(ethogram.InputError, match="only in a written reply"):
        ethogram.agent(f"hf:{TINY},temperature=0,readout=option")


@pytest.mark.parametrize(
    ("given", "keys", "cause"),
    [
        (lambda: "openai:m,temperature=0", {"readout": "label"}, "only in a written reply"),
        (lambda: "batch:m,temperature=0", {"readout": "label"}, "only in a written reply"),
        (lambda: ethogram.agent("openai:m,temperature=0"), {"readout": "label"}, "only in a written reply"),
        (lambda: Puppet(act=str).bind(temperature=0), {"readout": "label"}, "only in a written reply"),
        (lambda: ethogram.agent("openai:m"), {"readout": "lable"}, "readout"),
        (lambda: ethogram.agent("scripted:first"), {"persona": "Be kind."}, "persona"),
        (lambda: Puppet(act=str), {"takes": "decision"}, "called with messages"),
        (lambda: "openai:m,api_key=k", {"api_key_env": "HOME"}, "only one of"),
    ],
)
def test_a_key_that_cannot_take_effect_is_refused(given, keys, cause):
    with pytest.raises(ethogram.InputError, match=cause):
        ethogram.agent(given(), **keys)


def test_a_persona_that_is_added_later_is_part_of_the_identity():
    assert ethogram.agent(ethogram.agent("openai:m"), persona="Be kind.").identity["persona"] == "Be kind."
