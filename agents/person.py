"""A person at the terminal. They get what a model gets, through the same store, so they are scored like one."""

import re
import signal
import threading
from string import ascii_uppercase as LABELS

from ethogram.agents.model import Backend
from ethogram.envs.errors import Stopped
from ethogram.envs.files.text import printable
from ethogram.policies.decision import Message
from ethogram.policies.llm.model import Request, Response


class Person(Backend):
    readouts = ("label",)
    local = True
    blocks_at_once = 1

    def __init__(self, name: str) -> None:
        self.identity = {"person": name}
        self._shown: tuple[Message, ...] = ()
        self._left = False

    async def ask(self, request: Request) -> Response:
        self._show(request.messages)
        if request.candidates:
            return self._pick(LABELS[: len(request.candidates)])
        typed = self._read("Your reply (or pass, or quit): ")
        return Response(typed, stop="refused" if typed.lower() == "pass" else "done")

    def _pick(self, labels: str) -> Response:
        """An option is named by its letter or by its number."""
        by_number = {str(number): label for number, label in enumerate(labels, 1)}
        while (typed := self._read(f"Your pick (A to {labels[-1]}, pass, or quit): ").upper().strip("().")) != "PASS":
            if (picked := by_number.get(typed, typed)) in by_number.values():
                return Response(picked, tuple(float(label == picked) for label in labels))
            print("That is not one of the options.")
        return Response("pass", stop="refused")

    def _show(self, messages: tuple[Message, ...]) -> None:
        """Whatever isn't on the screen yet; and the options again, where the last message leaves them out."""
        if self._left:
            raise Stopped("you left the game")
        same = next(
            (i for i, (a, b) in enumerate(zip(messages, self._shown, strict=False)) if a != b), len(self._shown)
        )
        same = min(same, len(messages) - 1)
        print("\n" + "─" * 12 + (" a new situation " if same < 2 and len(messages) == 2 else "") + "─" * 12)
        for role, content in messages[same:]:
            print(printable(f"(You answered {content}.)" if role == "assistant" else content))
        lists = [found for _, content in messages if (found := re.findall(r"^[A-Z]\. .*$", content, re.M))]
        if lists and lists[-1][0] not in messages[-1].content:
            print(printable("\n".join(lists[-1])))
        self._shown = messages

    def _read(self, prompt: str) -> str:
        # The event loop's own handler would put Ctrl-C off until the line is finished.
        main = threading.current_thread() is threading.main_thread()
        before = signal.signal(signal.SIGINT, signal.default_int_handler) if main else None
        try:
            typed = input(prompt).strip()
        except (EOFError, KeyboardInterrupt):
            typed = "quit"
        finally:
            if main:
                signal.signal(signal.SIGINT, before)
        if typed.lower() == "quit":
            self._left = True
            raise Stopped("you left the game")
        return typed
