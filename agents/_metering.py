"""Recording and charging what a user's own agent does on the way to its answer, through LangChain's callbacks."""

from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from langchain_core.tracers.context import register_configure_hook

from ethogram.agents._retrying import LAST_CAP
from ethogram.agents.hosted._messages import storable, thinking_in
from ethogram.agents.hosted.chat import billed
from ethogram.agents.hosted.failures import status_of
from ethogram.agents.prices import Price, price_of
from ethogram.agents.spec import Spec
from ethogram.inputs.errors import InputError

LONGEST_EVENT = 10_000
"""Characters that are stored of a tool's argument or result, or of an inner reply."""
METER: "ContextVar[Meter | None]" = ContextVar("meter", default=None)
"""LangChain adds this handler to every call within the context, also to those that a plain function makes."""
register_configure_hook(METER, inheritable=True)


class Meter(BaseCallbackHandler):
    """For one question to the agent. Outside a run there is no `ledger`."""

    raise_error = run_inline = True

    def __init__(self, spec: Spec, ledger: Any) -> None:
        self.spec, self.ledger = spec, ledger
        self.events: dict[UUID, dict[str, Any]] = {}
        self.thoughts: list[str] = []
        self.errors: list[BaseException] = []
        """Those that a model call raised."""
        self.refusal: Exception | None = None
        """Why a call was not allowed. It counts even if the agent catches it."""
        self._open: dict[UUID, tuple[Price | None, float]] = {}
        self._unwritten: list[tuple[int | None, int | None, float | None, bool]] = []

    def on_chat_model_start(self, serialized: Any, messages: Any, *, run_id: UUID, **about: Any) -> None:
        known, given = about.get("metadata") or {}, about.get("invocation_params") or {}
        model = str(known.get("ls_model_name") or given.get("model") or given.get("model_name") or given.get("_type"))
        size = len(f"{[[getattr(m, 'content', m) for m in one] for one in messages]}{given.get('tools')}".encode())
        self.begin(run_id, model, size + 64, known.get("ls_max_tokens") or LAST_CAP)

    def on_llm_start(self, serialized: Any, prompts: list[str], *, run_id: UUID, **about: Any) -> None:
        self.on_chat_model_start(serialized, [prompts], run_id=run_id, **about)

    def begin(self, call: UUID, model: str, most_read: int, most_written: int, made: bool = False) -> None:
        """Hold the most that a call could cost. Unless it was `made` already, the budget may refuse it."""
        price = price_of(self.spec, None, model, None)
        worst = price.of(most_read, most_written) if price else 0.0
        try:
            if self.refusal:
                raise self.refusal
            if self.ledger and price is None and self.ledger.budget.limit is not None:
                raise InputError(
                    f"the price of {model or 'its model calls'} is unknown, so a budget can't hold it. "
                    "Give the agent input_price and output_price, in US dollars a million tokens."
                )
            if self.ledger:
                self.ledger.budget.hold_now(worst, made)
        except Exception as error:
            self.refusal = error
            raise
        self._open[call] = price, worst
        self.events[call] = {
            "kind": "model",
            "model": model,
            "text": "",
            "input_tokens": None,
            "output_tokens": None,
            "cost": None,
        }

    def on_llm_end(self, response: Any, *, run_id: UUID, **about: Any) -> None:
        first = response.generations[0][0] if response.generations and response.generations[0] else None
        message = getattr(first, "message", None)
        self.end(run_id, message if isinstance(message, AIMessage) else AIMessage(getattr(first, "text", "")))

    def end(self, call: UUID, message: AIMessage) -> None:
        """Tokens that the model did not report are charged at the most that they could be."""
        if call not in self._open:
            return
        (price, worst), tokens = self._open[call], billed(message.usage_metadata or {})
        read, written = tokens.get("input_tokens"), tokens.get("output_tokens")
        cost = (
            (worst if read is None or written is None else price.of(read + round(tokens["surcharge"]), written))
            if price
            else None
        )
        self.events[call] |= {
            "text": storable(message.text, LONGEST_EVENT),
            "input_tokens": read,
            "output_tokens": written,
            "cost": cost,
        }
        self.thoughts += filter(None, [thinking_in(message)])
        self._charge(call, (read, written, cost, False))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **about: Any) -> None:
        """A call that got an HTTP error cost nothing. One that broke off may have been billed."""
        self.errors.append(error)
        if run_id in self._open:
            self.events[run_id]["text"] = f"failed: {type(error).__name__}"
            answered = isinstance(error, Exception) and (status_of(error) or "Connect" in type(error).__name__)
            price, worst = self._open[run_id]
            self._charge(run_id, None if answered else (None, None, worst if price else None, True))

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **about: Any) -> None:
        arguments = about["inputs"] if isinstance(about.get("inputs"), dict) else {"input": input_str}
        name = (serialized or {}).get("name") or about.get("name")
        self.events[run_id] = {
            "kind": "tool",
            "name": str(name),
            "arguments": storable(arguments, LONGEST_EVENT),
            "own": True,
        }

    def on_tool_end(self, output: Any, *, run_id: UUID, **about: Any) -> None:
        self.events[run_id]["result"] = storable(str(getattr(output, "content", output)), LONGEST_EVENT)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **about: Any) -> None:
        self.on_tool_end(f"failed: {type(error).__name__}: {error}", run_id=run_id)

    def _charge(self, call: UUID, row: tuple[int | None, int | None, float | None, bool] | None) -> None:
        _, worst = self._open.pop(call)
        if self.ledger:
            self.ledger.budget.settle(worst, (row and row[2]) or 0.0)
            self._unwritten += filter(None, [row])

    def close(self) -> None:
        """Write the calls to the store, from its own thread. No further call may start."""
        for call, (price, worst) in list(self._open.items()):
            self._charge(call, (None, None, worst if price else None, True))
        for row in self._unwritten:
            self.ledger.enter_inner(*row)
        self.refusal = self.refusal or TimeoutError("the run no longer waits for this answer")
