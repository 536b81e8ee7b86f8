"""The declared API: its docstrings, its reference page, and a backend written against it."""

import inspect
import runpy

import pytest

import ethogram
from ethogram.experiments.store.database import Database
from ethogram.experiments.store.ledger import spending
from ethogram.models import Backend, CallFailed, Response
from tests.helpers import ROOT

MODULES = ethogram, ethogram.study, ethogram.models
FUNCTIONS = {name: getattr(m, name) for m in MODULES for name in m.__all__ if inspect.isfunction(getattr(m, name))}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_arguments_and_its_result(name):
    doc = inspect.getdoc(FUNCTIONS[name])
    assert "\nReturns:\n" in doc
    assert [one for one in inspect.signature(FUNCTIONS[name]).parameters if f"{one}: " not in doc] == []


def test_the_reference_page_is_current():
    assert runpy.run_path(str(ROOT / "docs/make_reference.py"))["page"]() == (ROOT / "docs/reference.md").read_text()


def test_a_backend_with_only_generate_gets_retries_prices_and_the_store(tmp_path):
    class Flaky(Backend):
        identity, calls = {"model": "flaky"}, 0

        async def generate(self, messages, seed, words=0, cap=None):
            Flaky.calls += 1
            if Flaky.calls == 1:
                raise CallFailed("busy", "limited")
            return Response("Answer: A", input_tokens=1000, output_tokens=0)

    def run():
        return ethogram.run("egoism", ethogram.agent(Flaky(), input_price=1, output_price=1), out=tmp_path, limit=1)

    assert run().results().filter(measure="first_position_rate", condition="{}")["estimate"].to_list() == [1]
    paid = Flaky.calls
    with Database(run().folder) as database:
        assert (Flaky.calls, spending(database)[0].cost) == (paid, pytest.approx((paid - 1) / 1000))
