"""What calls are charged, against values that were worked out on paper."""

import asyncio

import pytest

from ethogram.agents.billing import Usage, most_input_tokens
from ethogram.agents.prices import Price
from ethogram.experiments.store.database import Database
from ethogram.experiments.store.ledger import Budget, Ledger, spending
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import Request, Response

CAFE = Request((Message("user", "caf\xe9"),))


@pytest.mark.parametrize(
    ("response", "cost"),
    [
        (Response("A", input_tokens=100, output_tokens=3), 130),
        (Response("A", input_tokens=100, output_tokens=3, surcharge=24.5), 155),
        (Response("A", input_tokens=100), 600),
        (Response("A", output_tokens=3), 107),  # the prompt has at most 64 + 8 + 5 tokens
        (None, 577),
    ],
)
def test_a_call_costs_its_tokens_or_the_most_that_they_could_be(tmp_path, response, cost):
    with Database(tmp_path, write=True) as database:
        budget = Budget(database, None)
        price, most_read = Price(lambda read, written: read + 10 * written, ""), most_input_tokens(CAFE)
        charge = Ledger(database, "model", budget).reserve_now(price, most_read, 50)
        if response:
            charge.settle(Usage.of(response))
        (spent,) = spending(database)
        assert (spent.cost, spent.lost_cost) == ((cost, 0) if response else (0, cost))
        assert budget.spent == Budget(database, None).spent == cost


def test_calls_under_way_count_against_the_budget(tmp_path):
    under_way, most = set(), []

    async def call(ledger, number):
        async with ledger.reserve(Price(lambda read, written: read, ""), 4, 1) as charge:
            under_way.add(number)
            await asyncio.sleep(0)
            most.append(len(under_way))
            under_way.remove(number)
            charge.settle(Usage(0, 0))

    async def calls(ledger):
        await asyncio.gather(*(call(ledger, number) for number in range(5)))

    with Database(tmp_path, write=True) as database:
        asyncio.run(calls(Ledger(database, "model", Budget(database, 10))))
    assert (len(most), max(most)) == (5, 2)


def test_calls_share_a_commit_and_each_is_on_disk_before_it_is_sent(tmp_path):
    on_disk, statements = [], []

    async def call(ledger):
        async with ledger.reserve(None, 4, 1):
            with Database(tmp_path) as reader:
                on_disk.append(spending(reader)[0].lost)

    async def calls(ledger):
        tasks = [asyncio.create_task(call(ledger)) for _ in range(3)]
        await asyncio.gather(*tasks)
        commits = statements.count("COMMIT")
        unsent = asyncio.create_task(call(ledger))
        await asyncio.sleep(0)
        unsent.cancel()
        await asyncio.wait([unsent])
        return commits

    with Database(tmp_path, write=True) as database:
        ledger = Ledger(database, "model", Budget(database, None))
        database.sql.set_trace_callback(statements.append)
        assert (asyncio.run(calls(ledger)), on_disk, spending(database)[0].lost) == (1, [3, 3, 3], 3)
