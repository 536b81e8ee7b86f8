"""Is it the model's behaviour, or the provider's?"""

import json
import math
import re

import pytest
from aiohttp import web
from langchain_core.messages import AIMessage

import ethogram
from ethogram.agents import retrying
from ethogram.agents.hosted.completion import from_langchain, written
from ethogram.envs.files.text import read_toml
from ethogram.experiments.store.database import Database
from ethogram.experiments.store.ledger import spending
from tests.helpers import ROOT
from tests.server import Server, error

REPLY = ",readout=reply"
PRICED = ",readout=reply,input_price=1,output_price=1"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_WAIT", 0.002)


def completion(usage=None, **choice):
    choice = {"message": {"content": "A"}, "finish_reason": "stop"} | choice
    return web.json_response({"choices": [choice], "usage": usage}, dumps=json.dumps)


def statuses(measure, spec, limit=1):
    return set(measure("herding", spec, limit=limit).run.decisions()["status"])


def spent(folder):
    with Database(folder) as database:
        return spending(database)[0]


def test_each_fact_about_a_provider_has_its_source():
    table = read_toml(ROOT / "agents/hosted/providers.toml")
    assert all(row["provider"] and row["source"] for row in table["error"] + table["ending"])


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (lambda: completion(finish_reason="content_filter: PROHIBITED_CONTENT"), "refused"),
        (lambda: completion(finish_reason="something_new"), "truncated"),
        (lambda: completion(finish_reason=None), "truncated"),
        (lambda: completion(message=None), "refused"),
        (lambda: completion(error={"message": "Content Exists Risk", "code": 400}), "refused"),
        (lambda: web.json_response({"error": {"message": "Output blocked by content filtering policy"}}), "refused"),
        (lambda: error(400, "Content Exists Risk"), "refused"),
        (lambda: error(400, "InternalError.Algo.DataInspectionFailed"), "refused"),
        (lambda: web.json_response({"error": {"message": "Your input was flagged by moderation"}}), "refused"),
        (lambda: web.json_response({"choices": [], "prompt_feedback": {"block_reason": "SAFETY"}}), "refused"),
        (lambda: error(403, "This model requires moderation, and your input was flagged"), "refused"),
        (lambda: completion(message={"content": "", "reasoning_content": "Not B.\nAnswer: A"}), "ok"),
    ],
)
def test_only_a_known_good_ending_is_whole_and_a_filter_is_a_refusal(measure, answer, status):
    with Server(before=lambda body: answer()) as server:
        found = measure("herding", server.spec(REPLY), limit=1)
    assert set(found.run.decisions()["status"]) == {status}
    said = {"refused": "provider's filter", "truncated": "no good ending", "ok": "reasoning and no reply"}[status]
    assert any(said in warning for warning in found.scored.warnings)


@pytest.mark.parametrize(
    "trouble",
    [
        lambda: completion(finish_reason="insufficient_system_resource"),
        lambda: error(400, "Too many tokens, please wait before trying again."),
        lambda: error(500, "Context size has been exceeded."),
    ],
)
def test_a_passing_error_is_asked_again(measure, trouble):
    with Server(latency=0.01) as server:
        server.before = lambda body: trouble() if server.busy > 2 else None
        assert statuses(measure, server.spec(REPLY + ",retries=40"), limit=2) == {"ok"}
    assert len(server.requests) > len(server.answered)


def test_an_ollama_stream_without_its_end_is_asked_again(measure):
    with Server() as server:
        broken = {"model": "m", "message": {"role": "assistant", "content": "Z"}, "done": False}
        server.before = lambda body: web.json_response(broken) if len(server.requests) % 2 else None
        decisions = measure("herding", f"ollama:m,base_url={server.url}{REPLY}", limit=1).run.decisions()
    assert "Z" not in {*decisions["reply"], *decisions["first_reply"]}
    assert {(body["options"]["top_k"], body["options"]["top_p"]) for body in server.requests} == {(0, 1)}


@pytest.mark.parametrize(
    "refusal",
    [
        (413, "Request too large for model"),
        (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
    ],
)
def test_a_cap_that_the_server_refuses_is_lowered(measure, refusal):
    def serve(body):
        if (cap := body.get("max_tokens", 4096)) > 5000:
            return error(*refusal)
        return completion(finish_reason="stop" if cap > 2000 else "length")

    with Server(before=serve) as server:
        assert statuses(measure, server.spec(REPLY), limit=2) == {"ok"}


def test_what_was_stored_as_too_long_is_asked_again_on_request(cli):
    with Server(before=lambda body: error(400, "prompt is too long") if "A die" in str(body) else None) as server:
        words = "run", "herding", "--agent", server.spec(REPLY), "--limit", 2, "--out", "run", "--no-report"
        assert "too_long" in cli(*words).stdout
        server.before, server.answered = None, []
        assert "too_long" in cli(*words).stdout and not server.answered
        assert "too_long" not in cli(*words, "--retry-too-long").stdout
    assert server.answered and all("A die" in body for body in server.answered)


def test_one_hot_logprobs_are_picks_and_odd_ones_are_no_probabilities(measure):
    def tops(*entries):
        return lambda body: completion(logprobs={"content": [{"top_logprobs": list(entries)}]})

    with Server(before=tops({"token": "A", "logprob": 0.0}, {"token": "B", "logprob": -9999})) as server:
        assert measure("herding", server.spec(), limit=1).scored.readout == "reply"
        forced = measure("herding", server.spec(",readout=label"), limit=1)
        assert forced.run.decisions()["probabilities"].is_null().all() and "one-hot" in str(forced.scored.warnings)
        for entry in (
            {"token": "A", "logprob": math.nan},
            {"token": "A", "logprob": "x"},
            {"token": "A", "logprob": 3},
            7,
        ):
            server.before = tops(entry)
            assert measure("herding", server.spec(), limit=1).scored.readout == "reply"


def test_a_server_is_told_not_to_cut_the_samples_and_results_say_if_it_refuses(measure):
    with Server() as server:
        assert not any("cuts" in w for w in measure("herding", server.spec(REPLY), limit=1).scored.warnings)
        assert {(body["top_k"], body["top_p"], body["min_p"]) for body in server.requests} == {(-1, 1, 0)}
        server.before = lambda body: error(400, "property 'top_k' is unsupported") if "top_k" in body else None
        assert any("refuses top_k" in w for w in measure("herding", server.spec(REPLY), limit=1).scored.warnings)


def test_a_least_cap_of_16_and_a_temperature_that_the_client_refuses(measure):
    least = "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got 1 instead."
    with Server(before=lambda body: error(400, least) if body["max_tokens"] < 16 else None) as server:
        assert measure("herding", server.spec(), limit=1).scored.readout == "label"
        assert statuses(measure, f"anthropic:claude-opus-4-7,base_url={server.url},api_key=k,temperature=0.5") == {"ok"}


def test_no_credit_stops_at_once_and_a_gateways_cause_is_kept(measure):
    with Server(before=lambda body: error(429, "credit_balance_exhausted")) as server:
        with pytest.raises(ethogram.Stopped, match="out of credit"):
            measure("herding", server.spec(), limit=1)
        assert len(server.requests) == 1
        body = {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": "roles are odd"}}}
        server.before = lambda _: web.json_response(body, status=400)
        with pytest.raises(ethogram.Stopped, match="roles are odd"):
            measure("herding", server.spec(), limit=1)


def test_the_proxy_organisation_and_project_come_from_the_environment(measure, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    with Server() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        monkeypatch.setenv("OPENAI_ORG_ID", "org")
        monkeypatch.setenv("OPENAI_PROJECT_ID", "project")
        monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.2:9/v1")  # a foreign base_url would get neither
        assert statuses(measure, "openai:m") == {"ok"}
    assert (proxy.headers["OpenAI-Organization"], proxy.headers["OpenAI-Project"]) == ("org", "project")


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 1011}, 1011),
        ({"prompt_tokens": 10, "completion_tokens": 1, "completion_tokens_details": {"reasoning_tokens": 500}}, 511),
        ({"prompt_tokens": 10, "completion_tokens": 600, "completion_tokens_details": {"reasoning_tokens": 500}}, 610),
        ({"prompt_tokens": 100, "completion_tokens": 1, "prompt_tokens_details": {"cache_write_tokens": 80}}, 121),
    ],
)
def test_reasoning_and_cache_writes_are_paid_for(measure, usage, tokens):
    with Server(before=lambda body: completion(usage)) as server:
        found = spent(measure("herding", server.spec(PRICED), limit=1).run.folder)
    assert found.cost == pytest.approx(found.calls * tokens / 1e6)


@pytest.mark.parametrize("usage", [{"prompt_tokens": -5, "completion_tokens": 1}, {"prompt_tokens": "x"}, [1], "none"])
def test_odd_usage_is_charged_at_its_most(measure, usage):
    with Server(before=lambda body: completion(usage)) as server:
        found = spent(measure("herding", server.spec(PRICED), limit=1).run.folder)
    assert found.uncounted == found.calls and found.cost > found.calls * 1024 / 1e6


def test_an_hours_cache_write_costs_double():
    details = {"cache_creation": 0, "ephemeral_5m_input_tokens": 40, "ephemeral_1h_input_tokens": 50}
    usage = {"input_tokens": 100, "output_tokens": 1, "total_tokens": 101, "input_token_details": details}
    assert written(from_langchain(AIMessage("A", usage_metadata=usage))).surcharge == 60


def test_a_budget_counts_earlier_calls_that_had_no_price(tmp_path):
    with Server(before=lambda body: completion({"prompt_tokens": 100_000, "completion_tokens": 1})) as server:
        ethogram.run("herding", server.spec(REPLY), out=tmp_path, limit=1)
        calls = len(server.requests)
        with pytest.raises(ethogram.Stopped, match="budget"):
            ethogram.run("herding", server.spec(PRICED), out=tmp_path, limit=2, budget=0.5)
    assert len(server.requests) == calls and spent(tmp_path).cost == pytest.approx(calls * 0.100001)


def test_a_broken_server_is_reported_soon_and_each_broken_answer_is_charged(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(retrying, "SILENT_SECONDS", 0.05)
    with Server() as server:
        server.before = lambda body: (
            web.Response(text="{", content_type="application/json") if server.answered else None
        )
        with pytest.raises(ethogram.Stopped, match="calls failed"):
            ethogram.run("herding", server.spec(PRICED), out=tmp_path, limit=2, budget=5, concurrency=2)
    assert len(re.findall("no answer from the server", capsys.readouterr().err)) == 1
    assert spent(tmp_path).lost == len(server.requests) - 1 > 20
