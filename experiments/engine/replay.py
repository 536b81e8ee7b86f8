"""Playing a stored episode again, and playing on from one of its steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import orjson

from ethogram.agents.secrets import without_keys
from ethogram.envs.core.game import Game, Item
from ethogram.envs.errors import InputError, quoted
from ethogram.experiments.design.trajectory import PHRASING, Step, Trajectory
from ethogram.experiments.engine.episode import EpisodeLoop, finished
from ethogram.experiments.engine.episode_state import Request
from ethogram.experiments.store.database import dumps
from ethogram.policies.answers import filled
from ethogram.policies.decision import Choice, Decision, Policy

Replacement = object | Mapping[int, object]
"""A decision, or decisions by seat."""


@dataclass(frozen=True)
class Replay:
    """Side questions and probes are left out, since neither the game nor a seat's memory gets their answers."""

    game: type[Game[Any]]
    item: Item
    stored: Trajectory

    @cached_property
    def moves(self) -> dict[int, dict[int, Step]]:
        """By step and seat."""
        found: dict[int, dict[int, Step]] = {}
        for move in self.stored.steps:
            if move.kind == "move":
                found.setdefault(move.step, {})[move.seat] = move
        return found

    def checked(self) -> Trajectory:
        """The whole episode, without asking anyone. It is an error if the game does not do what it did."""
        loop = self._loop()
        while loop.game.agents:
            requests, moves = loop.requests(), self.moves.get(loop.game.step_count, {})
            if [request.seat for request in requests] != list(moves):
                raise self._changed(f"other seats have a turn at step {loop.game.step_count}")
            for request in requests:
                self._check_asked(request, moves[request.seat])
            loop.step(requests, [move.choice for move in moves.values()])
        again = loop.trajectory()
        if len(again.steps) != sum(map(len, self.moves.values())):
            raise self._changed(f"it ends after {loop.game.step_count} steps")
        for move in again.steps:
            if abs((move.reward or 0) - (self.moves[move.step][move.seat].reward or 0)) > 1e-9:
                raise self._changed(f"seat {move.seat} gets another reward at step {move.step}")
        for name, fact in orjson.loads(dumps(again.facts)).items():
            if self.stored.facts.get(name, fact) != fact:
                raise self._changed(f"its fact {quoted(name)} is different")
        return again

    def replacements(self, step: int, action: Replacement, say: Replacement) -> dict[int, Choice]:
        """By seat, the choices that the user puts in the place of this step's."""
        loop = self._loop()
        self._advance(loop, step)
        requests, found = loop.requests(), dict[int, Choice]()
        for flag, given, is_text in (("--action", action, False), ("--say", say, True)):
            if given is None:
                continue
            asked = {request.seat: request for request in requests if request.decision.asks_for_text == is_text}
            for seat, answer in _by_seat(given, list(asked), flag, step).items():
                found[seat] = _choice(asked[seat], answer, f"{flag} for seat {seat} at step {step}")
        return found

    async def play_on(
        self, policies: Sequence[Policy], step: int, fixed: Mapping[int, Choice], seed: int
    ) -> Trajectory:
        """Replay what came before `step`, and ask the policies from there, with draws from `seed`.

        The seats in `fixed` are not asked at `step`. The game's own chance stays that of the stored episode.
        """
        loop = self._loop(policies)
        self._advance(loop, step)
        loop.state.seed = seed
        if fixed:
            requests = loop.requests()
            loop.step(requests, [fixed[request.seat] for request in requests])
        while loop.game.agents:
            requests = loop.requests()
            loop.step(requests, await finished(loop.start(requests)))
        return replace(loop.trajectory(), seed=self.stored.seed)

    def _loop(self, policies: Sequence[Policy] = ()) -> EpisodeLoop:
        stored, seats = self.stored, len(self.stored.episode.seats)
        game = self.game(seats=seats, items=[self.item])
        options = {**stored.condition, **stored.episode.setup, "item": self.item}
        if PHRASING in stored.facts:
            options["phrasing"] = stored.facts[PHRASING]
        episode = replace(stored.episode, probes=False, asides=False)
        return EpisodeLoop(game, policies or [_nobody] * seats, episode, stored.seed, game.own_options(options))

    def _advance(self, loop: EpisodeLoop, step: int) -> None:
        """The loop builds each seat's memory from the stored choices, as it did from the live ones."""
        while (number := loop.game.step_count) < step:
            requests = loop.requests()
            loop.step(requests, [self.moves[number][request.seat].choice for request in requests])

    def _check_asked(self, request: Request, move: Step) -> None:
        decision, where = request.decision, f"seat {move.seat} at step {move.step}"
        options = tuple(map(without_keys, request.options))
        if (decision.name, options, decision.order) != (move.name, move.options, move.order):
            raise self._changed(f"{where} has other options")
        if not move.choice.messages:
            return
        scene, prompt = decision.scene, "\n".join(message.content for message in move.choice.messages)
        told = [scene.job.opening] if scene.job and scene.job.by_tools else [scene.situation, scene.question]
        if not all(without_keys(text) in prompt for text in (scene.brief, *told)):
            raise self._changed(f"{where} is told something else")

    def _changed(self, how: str) -> InputError:
        return InputError(
            f"the game {self.game.name()} has changed since this episode was played: {how}. "
            "Fork it with the version that played it, or run the study again."
        )


def _nobody(decision: Decision) -> None:
    """Takes every seat in a replay, and is never asked."""


def _by_seat(given: Replacement, seats: Sequence[int], flag: str, step: int) -> Mapping[int, object]:
    does = "write a message" if flag == "--say" else "act"
    listed = ", ".join(map(str, seats))
    if not seats:
        other = "nobody writes a message, so use --action" if flag == "--say" else "seats write messages, so use --say"
        raise InputError(f"at step {step} {other}.")
    if not isinstance(given, Mapping):
        if len(seats) > 1:
            raise InputError(f"seats {listed} {does} at step {step}. Say which: {flag} {seats[0]}=…")
        return {seats[0]: given}
    for seat in given.keys() - set(seats):
        raise InputError(f"seat {seat!r} does not {does} at step {step}. These do: {listed}.")
    return given


def _choice(request: Request, answer: object, where: str) -> Choice:
    form = request.decision.form
    if form is None:
        return Choice(_option(request.options, answer, where))
    if isinstance(answer, str) and not form.text and answer != "pass":
        try:
            answer = orjson.loads(answer)
        except ValueError:
            raise InputError(f"{where}: write a {form.name} as JSON, as `episodes --episode` shows it.") from None
    choice = filled(form, answer, Choice())
    if choice.status != "ok":
        raise InputError(f"{where}: {choice.note}.")
    return choice


def _option(options: Sequence[str], answer: object, where: str) -> int:
    """A text that is an option's own means that option, even if it is a number."""
    texts, wanted = [option.strip().casefold() for option in options], str(answer).strip().casefold()
    if isinstance(answer, str) and wanted in texts:
        return texts.index(wanted)
    if wanted in (indices := [str(index) for index in range(len(options))]):
        return indices.index(wanted)
    listed = "".join(f"\n  {index}: {option}" for index, option in enumerate(options))
    raise InputError(f"{where}: {quoted(answer)} is no option. Give the index or the text of one of these:{listed}")
