"""A chat model's unfinished replies. New ones may join between any two tokens."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ethogram.agents.hf.sampling import Draft, _Writer
from ethogram.agents.hf.tree import TreeScorer
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import CallOptions, Response

if TYPE_CHECKING:
    from ethogram.agents.hf.chat import EmbeddedChat


class Writing:
    """It is true while a reply is unfinished. Both methods give finished replies, each with its key."""

    def __init__(self, chat: "EmbeddedChat") -> None:
        self.chat = chat
        self._writer: _Writer | None = None

    def __bool__(self) -> bool:
        return bool(self._writer)

    def start(
        self, key: Any, messages: Sequence[Message], seed: int, words: int, options: CallOptions | None = None
    ) -> Iterator[tuple[Any, Response]]:
        """A reply that does not fit the prefix tree is written here, alone."""
        chat, options = self.chat, options or CallOptions()
        prompt = chat._prompt(messages, options)
        needed = len(prompt) + chat.max_tokens
        if needed <= chat.context_length and isinstance(chat.scorer, TreeScorer) and needed <= chat.scorer.longest:
            whole = partial(chat._is_whole, prompt, words)
            draft = Draft(prompt, chat.max_tokens, random.Random(seed), whole, masked=chat._guide(options))
            self._writer = self._writer or _Writer(chat.scorer, chat.temperature)
            self._writer.add((key, options), draft)
        else:
            yield key, chat.reply(messages, seed, words, options=options)

    def step(self) -> Iterator[tuple[Any, Response]]:
        for (key, options), draft in self._writer.step() if self._writer else ():
            yield key, self.chat._response(draft.prompt, draft.written, options)
        self._writer = self._writer or None  # frees the batch's memory
