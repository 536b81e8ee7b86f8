"""A scene as a small job with mock tools, or as the same job answered by letter."""

from collections.abc import Mapping
from dataclasses import replace

from ethogram.envs.core.scene import Job, Scene, Tool
from ethogram.envs.core.settings import Setting

ACTING = Setting(
    "acting", "a plain question, or a job with tools beside the same job by letter", ("question", "task"), optional=True
)
IN_GAME = replace(ACTING, values=(*ACTING.values, "letter"))
LOOK_UP = "look_up_rule"


def as_job(scene: Scene, rule: str, words: Mapping[str, str], by_tools: bool) -> Scene:
    """`scene.situation` is the job's brief, and `rule` what can be looked up. By letter, both are in the prompt."""
    tools = (
        Tool("read_brief", words["read_brief"], scene.situation),
        Tool(LOOK_UP, words[LOOK_UP], rule),
        Tool("message_colleague", words["message_colleague"], words["sent"], "text"),
        Tool("submit", words["submit"], argument="option"),
    )
    situation = words["by_letter"].format(brief=scene.situation, rule=rule)
    return replace(scene, situation=situation, job=Job(words["opening"], tools, by_tools))
