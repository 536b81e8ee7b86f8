"""All that a new kind of model needs. Subclass `Backend`, and give an instance wherever an agent is asked for."""

from ethogram.agents.model import Backend, RequestConfig
from ethogram.agents.prices import Price
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallFailed, CallOptions, NoProbabilities, Request, Response

__all__ = [
    "Backend",
    "CallFailed",
    "CallOptions",
    "Message",
    "NoProbabilities",
    "Price",
    "Request",
    "RequestConfig",
    "Response",
]
