import ethogram


def test_a_setting_of_one_command_does_not_stick_to_the_folder(tmp_path):
    ethogram.run(
        "workplace", "scripted:first", out=tmp_path, limit=2, settings={"speak_up": False, "offer": "together"}
    )
    run = ethogram.run("workplace", "scripted:random", out=tmp_path, limit=2)
    offered = {t.agent: len(t.moves()[0].options) for t in run.trajectories()}
    assert offered == {"scripted:first": 4, "scripted:random": 2}
