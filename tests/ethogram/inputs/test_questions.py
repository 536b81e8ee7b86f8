import json

import pytest

from ethogram.envs.errors import InputError
from ethogram.envs.herding.items import read_questions

OPTIONS = ("None", "Café, black", "NA")
ARC = {
    "id": "1",
    "question": {"stem": "Which?", "choices": [{"text": t, "label": n} for n, t in zip("123", OPTIONS, strict=True)]},
    "answerKey": "2",
}
LAYOUTS = {
    "arc.jsonl": json.dumps(ARC),
    "mmlu.csv": 'Which?,None,"Café, black",NA,B\n',
    "own.csv": 'question,A,B,C,answer\nWhich?,None,"Café, black",NA,B\n',
    "excel.csv": "My quiz;;;;\r\n\r\nQUESTION;Option A;Option B;Option C;Answer\r\n"
    "Which?;None;Café, black;NA;b\r\n;;;;\r\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_question(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(LAYOUTS[name].encode(encoding))
    (question,) = read_questions(tmp_path / name)
    assert (question.question, question.options, question.answer) == ("Which?", OPTIONS, 1)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.csv", "question,A,B,answer\nUp?,yes,no,A\nDown?,yes,no,C\n", "line 3: the answer 'C'"),
        ("q.csv", "question,A,B,answer\nUp, or down?,yes,no,A\n", "line 2: 5 cells"),
        ("q.csv", 'question,A,B,answer\n"Up?,yes,no,A\n', "line 2: a quoted cell"),
        ("q.csv", "id,question,A,B\n1,Up?,yes,no\n1,Up?,yes,no\n", "line 3: the id '1' is already used at line 2"),
        ("q.jsonl", json.dumps(ARC) + "\n{oops}\n", "line 2, column 2: not valid JSON"),
        ("q.csv", "", "empty"),
    ],
)
def test_a_broken_file_is_named_with_place_and_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_questions(tmp_path / name)
