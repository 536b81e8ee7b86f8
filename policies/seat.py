"""What a seat carries from one decision to the next: its order of the options, and its memory."""

import json

from ethogram.policies.decision import Choice, Decision, Turn


def seat_rotation(rotation: int, seat: int) -> int:
    """Neighbouring seats rotate in opposite directions, so that a shared liking for a position is not agreement."""
    return (-rotation if seat % 2 else rotation) + seat // 2


def remembered(decision: Decision, choice: Choice) -> tuple[Turn, ...]:
    """The seat's history after this move."""
    scene = decision.scene
    turn = Turn(scene, decision.order, choice.action)
    if scene.job and scene.job.by_tools:
        calls = [event for event in choice.trace if event["kind"] == "tool" and "own" not in event]
        turn = turn._replace(calls=[call for call in calls if "result" in call])
    elif choice.value is not None:
        said = choice.value if isinstance(choice.value, str) else json.dumps(choice.value, default=str)
        turn = turn._replace(said=said)
    return (turn,) if scene.fresh else (*decision.history, turn)
