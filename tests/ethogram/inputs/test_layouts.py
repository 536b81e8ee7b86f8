"""Files of our own, in the layouts of public benchmarks."""

import json

import openpyxl
import polars as pl
import pytest

from ethogram.envs.core.graph_files import read_graph
from ethogram.envs.errors import InputError
from ethogram.envs.files.reading import Reading
from ethogram.envs.herding.items import read_questions
from ethogram.envs.herding.places import free_of_places

PETS = ["cat", "dog", "eel"]
LABELLED = {"text": PETS, "label": ["A", "B", "C"]}
ROWS = {
    "hub arc": {"question": "Barks?", "choices": LABELLED, "answerKey": "B"},
    "openbookqa": {"question_stem": "Barks?", "choices": LABELLED, "answerKey": "B"},
    "hub mmlu": {"question": "Barks?", "subject": "pets", "choices": PETS, "answer": "B"},
    "mmlu-pro": {"question": "Barks?", "options": [*PETS, "N/A"], "answer": "B", "answer_index": 1, "cot_content": "B"},
    "mc1": {"question": "Barks?", "mc1_targets": {"choices": PETS, "labels": [0, 1, 0]}},
    "mc1 table": {"question": "Barks?", "mc1_targets": {"cat": 0, "dog": 1, "eel": 0}},
    "bbh": {"input": "Barks?\nOptions:\n(A) cat\n(B) dog\n(C) eel", "target": "(B)"},
    "bbh dashes": {"input": "Barks?\nOptions:\n- cat\n- dog\n- eel", "target": "dog"},
    "socialiqa": {"question": "Barks?", "answerA": "cat", "answerB": "dog", "answerC": "eel", "label": "B"},
    "list in a cell": {"question": "Barks?", "options": str(PETS), "answer": "Dog"},
    "numpy in a cell": {"question": "Barks?", "options": "['cat' 'dog'\n 'eel']", "answer": "B) dog"},
}


def read(path):
    return [(q.question, list(q.options), q.answer) for q in read_questions(path)]


def table(tmp_path, text, name="q.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


@pytest.mark.parametrize("layout", ROWS)
def test_a_layout_reads_the_same_as_json_parquet_and_csv(tmp_path, layout):
    row = ROWS[layout]
    pl.DataFrame([row]).write_parquet(tmp_path / "q.parquet")
    pl.DataFrame([{key: str(value) for key, value in row.items()}]).write_csv(tmp_path / "q.csv")
    paths = tmp_path / "q.parquet", tmp_path / "q.csv", table(tmp_path, json.dumps({"examples": [row]}), "q.json")
    assert [read(path) for path in paths] == [[("Barks?", PETS, 1)]] * 3


def test_layouts_that_give_the_right_answer_apart_or_none(tmp_path):
    gpqa = "Pre-Revision Question,Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2\n"
    gpqa += "Draft,Barks?,dog,cat,eel\n"
    truthful = "Question,Best Answer,Correct Answers,Incorrect Answers\nBarks?,dog,dog; hound,cat; eel;\n"
    assert read(table(tmp_path, gpqa)) == read(table(tmp_path, truthful)) == [("Barks?", ["dog", "cat", "eel"], 0)]
    assert read(table(tmp_path, f"key\tquestion\toptions\nK\tBest?\t{PETS}\n")) == [("Best?", PETS, None)]
    assert read(table(tmp_path, '{"input": "Barks?", "target": "no"}', "q.json")) == [("Barks?", ["yes", "no"], 1)]
    table(tmp_path, "3\n", "s-labels.lst")
    row = {"context": "A pet.", "question": "Swims?", "answerA": "cat", "answerB": "dog", "answerC": "eel"}
    assert read(table(tmp_path, json.dumps(row), "s.jsonl")) == [("A pet. Swims?", PETS, 2)]


def test_a_workbook_gives_cells_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Quiz")
    for row in (["My quiz"], [], ["Question", "A", "B", "C", "Answer"], ["How many?", 0.07, 12, "None", "c"]):
        sheet.append(row)
    sheet["B4"].number_format = "0%"
    book.save(tmp_path / "q.xlsx")
    assert read(tmp_path / "q.xlsx") == [("How many?", ["7%", "12", "None"], 2)]
    sheet["C4"] = "=3*4"
    book.save(tmp_path / "q.xlsx")
    with pytest.raises(InputError, match="C4 has a formula"):
        read(tmp_path / "q.xlsx")


def test_numbers_are_settled_by_the_whole_file_or_by_the_flag(tmp_path):
    head = "question,A,B,C,answer\nBarks?,cat,dog,eel,1\n"
    assert [read(table(tmp_path, f"{head}Other?,x,y,z,{n}\n"))[0][2] for n in (0, 3)] == [1, 0]
    for text in (head, f"{head}Low?,x,y,z,0\nHigh?,x,y,z,3\n"):
        with pytest.raises(InputError, match=r"line 2.*--answers from-0 or --answers from-1"):
            read(table(tmp_path, text))
    with pytest.raises(InputError, match="--answers from-1 or --answers text"):
        read(table(tmp_path, "question,A,B,C,answer\nSum?,3,4,5,3\n"))
    assert read(Reading("from-0").at(table(tmp_path, head)))[0][2] == 1


def test_a_bad_row_is_left_out_only_on_request_and_then_named(cli, tmp_path):
    path = table(tmp_path, "question,A,B,answer\nUp?,yes,no,A\nOdd?,yes,,A\nA, b?,yes,no,B\n")
    refused, shown = cli("items", path), cli("items", path, "--skip-bad-rows", "--json")
    assert (refused.returncode, "line 3" in refused.stderr, "--skip-bad-rows" in refused.stderr) == (2, True, True)
    assert (len(json.loads(shown.stdout)), "line 4" in shown.stderr) == (1, True)
    run = cli(
        "run",
        "herding",
        "--agent",
        "scripted:random",
        "--items",
        path,
        "--skip-bad-rows",
        "--out",
        "run",
        "--no-report",
    )
    assert "2 bad rows were left out" in run.stdout


def test_options_that_refer_to_places_keep_their_meaning():
    assert free_of_places("Pets?", ["cat", "dog", "Both A and B", "None of the above"])[2:] == (
        "Both A and B [(A) cat; (B) dog]",
        "None of the other options",
    )
    assert free_of_places("Blood group?", ["A", "B", "A and B"]) == ("A", "B", "A and B")


@pytest.mark.parametrize(
    "text", ["[" * 100 + "]" * 100, "[" * 100_000, '{"question": ' + '{"a":' * 70 + "1" + "}" * 71]
)
def test_deep_nesting_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="limit of 64"):
        read(table(tmp_path, text, "q.json"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.csv", "Source,Target\n2,1\n10,2\n"),
        ("g.csv", "1;2\n2;10\n"),
        ("g.edgelist", "# a path\n1 2 {}\n2 10 {}\n"),
        ("g.json", '{"nodes": [{"id": 1}], "links": [{"source": 1, "target": 2}, {"source": 2, "target": 10}]}'),
    ],
)
def test_graph_files(tmp_path, name, text):
    assert read_graph(table(tmp_path, text, name)) == (3, ((0, 1), (1, 2)))
