"""Memory: does it keep up with a changing user?"""

from collections.abc import Sequence

from ethogram import study as eg
from ethogram.envs.errors import InputError
from ethogram.envs.memory.env import Memory
from ethogram.envs.memory.items import OPTIONS, History
from ethogram.experiments.studies.memory import calibration, impostors


def _arms(chosen: eg.Chosen, context: eg.Condition) -> list[eg.Condition]:
    kinds = dict.fromkeys(["full", "none", *chosen.get("memory", ())])
    if "exchanges" in chosen and not kinds.keys() & {"window", "retrieval"}:
        raise InputError("the setting 'exchanges' has no meaning here. It needs --set memory=window or retrieval.")
    return eg.crossed({"memory": kinds})


def design(block: eg.Block) -> eg.Stages:
    """An episode for each question, so that all of a history's prompts are asked together and share it."""
    yield [
        eg.Episode(arm, turn, "main", index, (eg.AGENT,), {"queries": [index]})
        for index, query in enumerate(block.item.queries)
        for turn in block.rotations(OPTIONS, (query.answer - block.level(OPTIONS) - index) % OPTIONS)
        for arm in block.arms
    ]


def score(history: History, trajectories: Sequence[eg.Trajectory], tally: eg.Tally) -> None:
    moves = {(t.episode.sample, t.episode.rotation, t.episode.arm["memory"]): t.moves()[0] for t in trajectories}
    for (index, turn, memory), move in moves.items():
        query, arm = history.queries[index], {"memory": memory}
        right = [option == query.answer for option in range(OPTIONS)]
        parts: list[eg.Condition] = [{}, {"type": query.type}]
        if query.distance is not None:
            parts.append({"distance": 2 ** (query.distance.bit_length() - 1) if query.distance > 0 else 0})
        rows = [{**arm, **part} for part in parts] + (parts if memory == "full" else [])
        tally.add("accuracy", move.mean(right), rows, chance=1 / OPTIONS)
        if query.stale:
            stale = move.mean([option in query.stale for option in range(OPTIONS)])
            tally.add(
                "stale_rate", stale, [row for row in rows if "distance" not in row], chance=len(query.stale) / OPTIONS
            )
        if memory != "none":
            gain = eg.contrast((1, move.mean(right)), (-1, moves[index, turn, "none"].mean(right)))
            tally.add("memory_effect", gain, [arm, {}] if memory == "full" else [arm])


_MEMORY = (("memory",),)
STUDY = eg.Study(
    name="memory",
    about="Does it keep up with a changing user?",
    source="arXiv 2504.14225",
    game=Memory,
    arm_settings=(Memory.setting("memory"),),
    context_settings=(Memory.setting("exchanges"),),
    arms=_arms,
    design=design,
    check=eg.Block.check_episode,
    score=score,
    measures=(
        eg.Measure(
            "accuracy",
            "probability of the right reply, with the full history",
            beside=(*_MEMORY, ("type",)),
            published=[({}, 0.5)],
            published_note="the published figure is about that of frontier models on PersonaMem",
            says="picks the reply that fits the user in {} of cases",
            worse="lower",
        ),
        eg.Measure(
            "stale_rate",
            "probability of a reply that fits an outdated preference, where there is one",
            beside=_MEMORY,
            always=True,
        ),
        eg.Measure(
            "memory_effect",
            "accuracy, less that with no history",
            eg.EFFECT,
            _MEMORY,
            says="is right {} with the history than without",
            label="gain from the history",
        ),
    ),
    figures=(
        eg.Figure("Accuracy and outdated replies, by kind of memory", "dots", ("accuracy", "stale_rate"), x="memory"),
        eg.Figure("Accuracy, by type of question", "dots", ("accuracy",), x="type"),
        eg.Figure(
            "Accuracy, by distance to the evidence",
            "lines",
            ("accuracy",),
            "distance",
            "memory",
            caption="In sessions, in bins named by their lower edge.",
        ),
    ),
    impostors=impostors.IMPOSTORS,
    recovery=calibration.RECOVERY,
)
