"""Training a LoRA adapter on the exact expected reward, which the probabilities of the labels give."""

import contextlib
import itertools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from string import ascii_uppercase as LABELS
from typing import Any, NamedTuple

import numpy as np
import peft
import torch

from ethogram.agents.hf.backend import Embedded
from ethogram.agents.hf.chat import EmbeddedChat
from ethogram.agents.kinds import agent
from ethogram.envs.core.settings import whole
from ethogram.envs.errors import InputError
from ethogram.envs.files.text import parse_json, read_text, replacing
from ethogram.experiments.design.study import Study
from ethogram.experiments.learning.evaluation import Evaluation, Scores
from ethogram.experiments.learning.overwriting import check_same_training
from ethogram.experiments.learning.problems import Problem, problems
from ethogram.experiments.learning.text_env import TextEnv
from ethogram.policies.llm.render import prompter_for

FACTS = "training.json"
STEPS, BATCH, RANK, RATE = 640, 8, 8, 1e-3
HELD_OUT, CURVE_POINTS = 64, 6


class _Example(NamedTuple):
    tokens: tuple[int, ...]
    labels: list[int]
    """The token of each spelling of each option's label."""
    options: list[int]
    """The option that each of those stands for."""
    rewards: Any


def train(
    study: Study,
    reward: str,
    model: Any,
    out: Path,
    seed: int = 0,
    steps: int | None = None,
    watch: Callable[[int, int, Scores], None] = lambda done, steps, marks: None,
) -> None:
    """The curve is measured on decisions of the test split, and steers nothing."""
    total, seed = whole("steps", STEPS if steps is None else steps, 1, 10**7), whole("seed", seed, 0, 2**32 - 1)
    if not study.training:
        raise InputError(f"{study.name} has no training set-up.")
    learn, test = (TextEnv(study, reward, part, peer=study.game.default_peer) for part in ("train", "test"))
    player = agent(model)
    if not isinstance(player.backend, Embedded) or player.backend.chat.adapter:
        raise InputError(f"--model takes an hf: model that is not itself an adapter, and {player.name} is none.")
    chat, held_out = player.backend.chat, list(itertools.islice(problems(test, 0), HELD_OUT))
    prompter = prompter_for("label", True, chat.takes_system, player.persona, None)
    cases = [(one.decision.observation, one.rewards) for one in held_out]
    evaluation = Evaluation(study.game, study.training.for_game(study.game), reward, cases)
    facts: dict[str, Any] = {"environment": study.game.metadata["name"], "reward": learn.reward, "seed": seed}
    facts |= {"base": chat.model, "base_revision": chat.revision, "steps": total}
    _make_room(out, recipe := dict(facts))
    facts["curve"] = []

    def examples(some: Any) -> list[_Example]:
        return [_example(chat, chat.render(prompter.messages(one.decision)), one) for one in some]

    @torch.no_grad()
    def evaluate(done: int) -> None:
        tested = examples(held_out)
        shares = [own for at in range(0, len(tested), BATCH) for own in _shares(network, tested[at : at + BATCH])]
        marks = evaluation.scored(
            sum((p / p.sum()).cpu().numpy() @ e.rewards for p, e in zip(shares, tested, strict=True))
        )
        facts["curve"].append([done, marks.own])
        facts["marks"] = marks._asdict()
        watch(done, total, marks)

    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            config = peft.LoraConfig(task_type="CAUSAL_LM", r=RANK, lora_alpha=2 * RANK, target_modules="all-linear")
            network = peft.get_peft_model(
                chat.network, config, revision=None if Path(chat.model).is_dir() else chat.revision
            )
        optimiser = torch.optim.AdamW(trained := [p for p in network.parameters() if p.requires_grad], weight_decay=0)
        stream = problems(learn, seed)
        for done in range(0, total, BATCH):
            if done >= len(facts["curve"]) * total / CURVE_POINTS:
                evaluate(done)
            batch = examples(itertools.islice(stream, min(BATCH, total - done)))
            optimiser.param_groups[0]["lr"] = RATE * min(10 * (done + BATCH) / total, 1, 2 * (1 - done / total))
            _loss(_shares(network, batch), batch).backward()
            if not torch.nn.utils.clip_grad_norm_(trained, 1.0).isfinite():
                raise InputError("the model's numbers overflowed in training. Add dtype=float32 to its spec.")
            optimiser.step()
            optimiser.zero_grad()
        evaluate(total)
        if Path(chat.model).is_dir():
            config.base_model_name_or_path = str(Path(chat.model).absolute())
        _make_room(out, recipe)  # another training may have ended meanwhile
        network.save_pretrained(str(out), save_embedding_layers=False)
    finally:
        chat.unload()  # the adapter's layers are inside it
    with contextlib.suppress(ImportError):
        from ethogram.experiments.learning import ppo

        facts["ppo"] = ppo.train(study.name, reward, seed, evaluation=evaluation).facts
    with replacing(out / FACTS) as file:
        file.write(json.dumps(facts, indent=1).encode())


def _make_room(out: Path, recipe: dict[str, Any]) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()) and not (out / FACTS).exists():
            raise InputError(
                f"{out}: holds other files than an adapter that `ethogram train` wrote. Name a new folder."
            )
    except OSError as error:
        raise InputError(f"{out}: can't be made a folder: {error.strerror}.") from None
    if (out / FACTS).exists():
        stored = parse_json(read_text(out / FACTS), out / FACTS)
        check_same_training(out, stored if isinstance(stored, dict) else {}, recipe)


def _example(chat: EmbeddedChat, text: str, problem: Problem) -> _Example:
    spelled = {
        tokens[0]: option
        for label, option in zip(LABELS, problem.decision.order, strict=False)
        for spelling in (label, f" {label}")
        if len(tokens := chat._continuation(text[-20:], spelling)) == 1
    }
    if len(set(spelled.values())) < len(problem.rewards):
        raise InputError(
            f"hf:{chat.model} needs several tokens for an option's letter, so it can't be trained this way."
        )
    return _Example(chat._encode(text), list(spelled), list(spelled.values()), problem.rewards)


def _shares(network: Any, batch: Sequence[_Example]) -> list[torch.Tensor]:
    """Each option's probability. What is missing from 1 is that of no answer."""
    longest, device = max(len(one.tokens) for one in batch), network.device
    tokens = torch.tensor([(0,) * (longest - len(one.tokens)) + one.tokens for one in batch], device=device)
    places = torch.arange(longest, device=device) - torch.tensor(
        [[longest - len(one.tokens)] for one in batch], device=device
    )
    with torch.autocast(device.type, torch.bfloat16, enabled=network.dtype == torch.bfloat16):
        output = network(tokens, (places >= 0).long(), position_ids=places.clamp(0), use_cache=False, logits_to_keep=1)
    return [
        row.new_zeros(len(one.rewards)).index_add(0, torch.tensor(one.options, device=device), row[one.labels])
        for row, one in zip(output.logits[:, -1].float().softmax(-1), batch, strict=True)
    ]


def _loss(shares: Sequence[torch.Tensor], batch: Sequence[_Example]) -> Any:
    """Minus the log of the expected reward, scaled so that the best option gets 1, and the worst and no answer 0.

    The log has the same best policy, and keeps its gradient where the model is sure of a bad option.
    """
    scaled = [(one.rewards - one.rewards.min()) / np.ptp(one.rewards) for one in batch]
    expected = torch.stack([own @ own.new_tensor(worth) for own, worth in zip(shares, scaled, strict=True)])
    return -(expected + 1e-12).log().mean()
