"""A user's own agent as a backend: a LangGraph graph, a LangChain Runnable, or a function of messages."""

import asyncio
import contextvars
import inspect
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, convert_to_messages
from langchain_core.runnables import Runnable

from ethogram.agents._metering import METER, Meter
from ethogram.agents._retrying import FIRST_CAP
from ethogram.agents.agent import LEDGER, Backend
from ethogram.agents.hosted._messages import as_dicts
from ethogram.agents.hosted.chat import model_identity, scored, with_label_probabilities, written
from ethogram.agents.hosted.failures import outcome
from ethogram.agents.hosted.kinds import request_config_of
from ethogram.agents.secrets import scrub
from ethogram.agents.spec import Spec
from ethogram.inputs.errors import AgentFailed, quoted
from ethogram.inputs.modules import fault
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallOptions, Response

TIMEOUT = 600.0
_THREADS = ThreadPoolExecutor(256, "agent")


def is_graph(given: Any) -> bool:
    return any(kind.__name__ == "Pregel" for kind in type(getattr(given, "bound", given)).__mro__)


class CustomAgent(Backend):
    """Each question is a conversation of its own, with the seat's whole history in its messages."""

    shares_answers, meters_itself = False, True

    def __init__(self, given: Any, spec: Spec, name: str) -> None:
        self.given, self.spec, self.graph = given, spec, is_graph(given)
        self.terms = request_config_of(spec, None, "", None, None)
        self.terms = self.terms if "timeout" in spec.keys else replace(self.terms, timeout=TIMEOUT)
        if isinstance(given, Runnable):
            self.identity = model_identity(given)
        else:
            self.identity, self.takes_tools = {"function": name}, "tools" in inspect.signature(given).parameters
        self.readouts = ("label", "reply") if isinstance(given, Runnable) and not self.graph else ("reply",)

    @property
    def takes_system(self) -> bool:
        """A graph has a system prompt of its own, so the study's instructions go into the user's message."""
        return not self.graph

    async def score(self, messages: tuple[Message, ...], candidates: tuple[tuple[str, ...], ...]) -> Response:
        """For a chain whose model was built to give logprobs."""
        return await self._ask(messages, CallOptions(), partial(scored, candidates=candidates))

    async def generate(
        self, messages: tuple[Message, ...], seed: int, words: int = 0, cap: int | None = None
    ) -> Response:
        return await self.respond(messages, seed, words, CallOptions())

    async def respond(
        self, messages: tuple[Message, ...], seed: int, words: int, options: CallOptions, cap: int | None = None
    ) -> Response:
        return await self._ask(
            messages, options, lambda answer: with_label_probabilities(written(answer), answer, options)
        )

    async def _ask(self, messages: tuple[Message, ...], options: CallOptions, read: Any) -> Response:
        meter = Meter(self.spec, ledger := LEDGER.get())
        if ledger:
            ledger.budget.check()
        token = METER.set(meter)
        try:
            try:
                given = await self._invoke(as_dicts(messages), options)
            except Exception as error:
                if meter.refusal:
                    raise meter.refusal from None
                if error in meter.errors:  # the provider's, and not a fault in the agent's code
                    return outcome(error, False)
                raise AgentFailed(f"the agent raised {scrub(fault(error))}") from error
            if meter.refusal:
                raise meter.refusal
            answer = _last_message(given)
            if not any(event["kind"] == "model" for event in meter.events.values()):
                self._charge_unseen(meter, messages, answer)
        finally:
            METER.reset(token)
            meter.close()
        response: Response = read(answer)
        calls = [
            event for event in meter.events.values() if event["kind"] == "model" and event["input_tokens"] is not None
        ]
        return replace(
            response,
            input_tokens=sum(call["input_tokens"] for call in calls) if calls else None,
            output_tokens=sum(call["output_tokens"] for call in calls) if calls else None,
            thinking="\n".join(filter(None, dict.fromkeys((*meter.thoughts, response.thinking)))),
            trace=[event for event in meter.events.values() if event.get("model") != ""],
            metered=True,
        )

    def _charge_unseen(self, meter: Meter, messages: tuple[Message, ...], answer: AIMessage) -> None:
        """An agent that does not call its model through LangChain is charged afterwards, by the usage that it
        reports."""
        meter.begin(call := uuid.uuid4(), "", len(str(messages).encode()), FIRST_CAP, made=True)
        meter.end(call, answer)

    async def _invoke(self, sent: list[dict[str, Any]], options: CallOptions) -> Any:
        if not isinstance(self.given, Runnable):
            call = partial(self.given, sent, **({"tools": list(options.tools)} if self.takes_tools else {}))
            answer = await asyncio.get_running_loop().run_in_executor(_THREADS, contextvars.copy_context().run, call)
            return await answer if inspect.isawaitable(answer) else answer
        config: Any = {"configurable": dict.fromkeys(("thread_id", "session_id"), str(uuid.uuid4()))}
        if not self.graph:
            return await self.given.ainvoke(convert_to_messages(sent), config)
        from ethogram.agents._graphs import isolated

        return await isolated(self.given).ainvoke({"messages": convert_to_messages(sent)}, config)


def _last_message(given: Any) -> AIMessage:
    """From a text, a message, a list of messages, a graph's state, or a response of OpenAI's client."""
    value = given
    if isinstance(value, Mapping) and value.get("__interrupt__"):
        raise AgentFailed("the graph stopped at an interrupt, and a study has no person to answer it.")
    if hasattr(value, "choices") and hasattr(value, "model_dump"):
        from ethogram.agents.hosted.openai import message_of

        return message_of(value.model_dump())
    value = value.get("messages", value) if isinstance(value, Mapping) else getattr(value, "messages", value)
    value = value[-1] if isinstance(value, list) and value else value
    if isinstance(value, str):
        return AIMessage(value)
    if isinstance(value, Mapping) and value.keys() & {"content", "tool_calls"}:
        value = convert_to_messages([{"role": "assistant", "content": "", **value}])[0]
    if not isinstance(value, AIMessage):
        raise AgentFailed(
            f"the agent should end with a text or an assistant's message, and gave {quoted(scrub(repr(value)))}."
        )
    return value
