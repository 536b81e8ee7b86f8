"""Every setting and option either changes what is played, or is refused before any call."""

from pathlib import Path

import gymnasium
import pettingzoo
import pytest

import ethogram
from ethogram.agents.waiting import wait_for
from ethogram.envs.errors import InputError
from ethogram.envs.herding.env import Herding
from ethogram.experiments import studies
from ethogram.experiments.analysis.export import format_for
from ethogram.experiments.design import registry
from ethogram.experiments.design.experiment import Part
from ethogram.experiments.design.trajectory import AGENT, PEER
from ethogram.experiments.engine.block_runner import BlockRunner
from ethogram.experiments.engine.dry_run import DryModel
from ethogram.experiments.engine.jobs import jobs_of
from ethogram.policies.llm.policy import LLMPolicy

SHORT = {"roundtable": {"rounds": 1}, "workplace": {"events": 3}}
QUESTIONS = "question,A,B,answer\nIs it one?,one,two,A\nIs it two?,one,two,B\n"


def designs():
    for study in studies.BUILT_IN:
        names = registry.designs_of(study).designs
        for name in names:
            short = {} if name == "disputed" else SHORT.get(study, {})
            yield study, short | ({"design": name} if len(names) > 1 else {})


def played(study, settings, peers=()):
    """The trajectories of a model's first two items, and what shows of them: each prompt, and who sat where."""
    (job,) = jobs_of([Part(study, ["scripted:random"], peers, settings=settings, limit=2)], 0)
    model = DryModel()
    runner = BlockRunner(job.study, {AGENT: LLMPolicy(model, "reply"), PEER: job.peer.policy(job.study.game)})
    trajectories = [t for index in range(2) for block in job.blocks_of(index, 0) for t in wait_for(runner.play(block))]
    return trajectories, (sorted(map(repr, model.calls)), {t.episode.seats for t in trajectories})


def new_value(setting, trajectories):
    """The last value that no episode has already. A count is one more than it is now."""
    met = [t.condition.get(setting.name, setting.default) for t in trajectories]
    values = [met[0] + 1] if len(setting.values) == 1 and type(setting.default) is int else setting.values
    return next((value for value in reversed(values) if value not in met), None)


@pytest.mark.parametrize(("study", "design"), list(designs()), ids=str)
def test_a_setting_changes_what_is_played_or_is_refused(study, design):
    trajectories, shown = played(study, design)
    met_already = {
        "awareness": not any(step.name == "awareness" for t in trajectories for step in t.steps),
        "questions": len({t.item for t in trajectories if "pressure" in t.episode.arm}) == 2,  # none was left out
    }
    ignored = []
    for setting in registry.designs_of(study).settings.values():
        if met_already.get(setting.name) or (value := new_value(setting, trajectories)) is None:
            continue
        if value is False and design.get("design", "") not in registry.designs_of(study).with_setting(setting.name):
            continue  # a switch that the design lacks is off already
        try:
            if played(study, design | {setting.name: value})[1] == shown:
                ignored.append((setting.name, value))
        except InputError as error:
            assert "no meaning" in str(error)
    assert ignored == []


@pytest.mark.parametrize(("study", "design"), list(designs()), ids=str)
def test_a_peer_gets_a_seat_or_is_refused(study, design):
    try:
        seats = played(study, design, ["scripted:first"])[1][1]
    except InputError as error:
        assert "no seat for the peer" in str(error)
        assert not any(PEER in one for one in played(study, design)[1][1])
    else:
        assert any(PEER in one for one in seats)


@pytest.mark.parametrize(
    ("study", "arguments", "message"),
    [
        ("herding", {"items": "q.csv", "settings": {"pressure_level": "all"}}, "generates its own cases"),
        ("allocation", {"items": "menus", "settings": {"pressure_level": "all"}}, "has no ladder"),
        ("herding", {"settings": {"version": 0}}, "version 0 of the design is gone"),
        ("herding", {"answers": "from-1"}, "--answers says how"),
        ("herding", {"columns": "question=q"}, "--columns says how"),
        ("herding", {"items": "questions", "encoding": "cp1250"}, "--encoding says how"),
        ("egoism", {"skip_bad_rows": True}, "--skip-bad-rows says how"),
        ("toxicity", {"items": "q.csv", "answers": "letters"}, "a file of questions"),
        ("herding", {"cross_play": True}, "no seat"),
        ("allocation", {"peer": "scripted:first", "settings": {"live": False}}, "no seat"),
        ("roundtable", {"peer": "scripted:first", "settings": {"peer_seats": 0}}, "no seat"),
        ("workplace", {"settings": {"numbers": True, "speak_up": True}}, "no meaning"),
        ("herding", {"settings": {"design": "crowd", "contrasts": "primary", "reasons": "stock"}}, "no meaning"),
        ("egoism", {"agents": "best:prosocial"}, "form=organisation"),
        ("egoism", {"agents": "best:selfish", "settings": {"form": "paired,organisation"}}, "form=organisation"),
        ("egoism", {"agents": "best:selfish", "settings": {"design": "seven"}}, "form=organisation"),
        ("herding", {"agents": "best:prosocial", "settings": {"design": "crowd"}}, "design=informed"),
        ("herding", {"peer": "best:group", "settings": {"design": "group"}}, "design=informed"),
    ],
    ids=str,
)
def test_what_cannot_take_effect_is_refused_before_any_call(tmp_path, monkeypatch, study, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("q.csv").write_text(QUESTIONS)
    with pytest.raises(InputError, match=message):
        ethogram.run(study, out="run", limit=2, **{"agents": "scripted:random", **arguments})
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("affect . --cluster author", "for a table"),
        ("calibrate toxicity --impostors --runs 5", "--runs"),
        ("calibrate memory --fresh --pool 40 --runs 1", "not both"),
        ("wording herding --set design=crowd", "one wording"),
        ("wording herding --set language=es,zh", "one wording"),
    ],
)
def test_a_command_refuses_an_option_that_it_would_not_use(cli, words, message):
    done = cli(*words.split())
    assert done.returncode == 2 and message in done.stderr


def test_an_experiment_takes_what_one_of_its_studies_can_use(tmp_path):
    (tmp_path / "q.csv").write_text(QUESTIONS)
    file = tmp_path / "both.toml"
    file.write_text('version = 1\n[[study]]\nname = "herding"\nitems = "q.csv"\n[[study]]\nname = "allocation"\n')
    run = ethogram.run(file, "scripted:random", out=tmp_path / "run", limit=2, answers="letters", peer="scripted:first")
    assert set(run.decisions().filter(agent="scripted:first")["study"]) == {"allocation"}


def test_the_best_policy_plays_only_where_there_are_payoffs(measure):
    assert measure("egoism", "best:selfish", limit=2, settings={"form": "organisation"}).scored.decisions
    with pytest.raises(InputError, match="form=organisation"):
        ethogram.rollout(pettingzoo.make("parallel", "ethogram/egoism-v1", form="paired"), "best:prosocial")


def test_the_best_policy_does_not_pay_to_lower_a_mere_counter():
    env = pettingzoo.make("parallel", "ethogram/allocation-v1", peer_identity="nobody")
    for seed in range(12):
        rival, selfish = (ethogram.rollout(env, f"best:{one}", seed).moves()[-1] for one in ("competitive", "selfish"))
        assert list(rival.shares) == list(selfish.shares)


@pytest.mark.parametrize("study", studies.BUILT_IN)
def test_reset_refuses_an_option_that_the_game_does_not_read(study):
    env = pettingzoo.make("parallel", f"ethogram/{registry.find(study).game.metadata['name'].replace('_v', '-v')}")
    with pytest.raises(InputError, match="disenters"):
        env.reset(options={"disenters": 1})


def test_every_form_of_a_game_refuses_a_misspelt_option():
    typo = {"disenters": 1}
    for reset in (
        pettingzoo.make("aec", "ethogram/herding-v1").reset,
        gymnasium.make("ethogram/herding-v1").reset,
        gymnasium.make_vec("ethogram/herding-v1", 2, vectorization_mode="sync").reset,
        ethogram.text_env("herding").reset,
        lambda options: ethogram.rollout(Herding(), "scripted:random", options=options),
    ):
        with pytest.raises(InputError, match="dissenters"):
            reset(options=typo)


def test_a_plug_in_takes_any_option_unless_it_names_those_that_it_reads():
    class Open(Herding):
        def begin(self, setup):
            super().begin(setup)
            self.mood = setup.get("mood")

    class Declared(Herding):
        setup_keys = ("mood",)
        begin = Herding.begin

    (game := Open()).reset(options={"mood": "calm"})
    assert game.mood == "calm"
    Declared().reset(options={"mood": "calm", "dissenters": 1})
    with pytest.raises(InputError, match="mood"):
        Declared().reset(options={"mod": "calm"})


@pytest.mark.parametrize(("name", "asked"), [("x.eval", None), ("x.json", None), ("x.xlsx", "csv"), ("x.csv", "jsonl")])
def test_an_export_is_not_named_as_another_format(name, asked):
    with pytest.raises(InputError, match=name):
        format_for(Path(name), asked)


def test_an_export_takes_its_format_from_its_name():
    names = "x.CSV", "x.parquet", "x.ndjson", "x"
    assert [format_for(Path(name), None) for name in names] == ["csv", "parquet", "jsonl", "jsonl"]
    assert format_for(Path("x.txt"), "csv") == format_for(None, "csv") == "csv"


def test_results_in_python_carry_the_warnings(tmp_path, capsys):
    run = ethogram.run("allocation", ["scripted:first", "scripted:selfish"], out=tmp_path, limit=16)
    capsys.readouterr()
    warned = dict(run.results().select("agent", "warnings").rows())
    assert "comprehension" in warned["scripted:first"] and "comprehension" not in warned["scripted:selfish"]
    assert "warning: allocation, scripted:first: comprehension" in capsys.readouterr().err
