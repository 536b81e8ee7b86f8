"""Question files with their own letters, odd column names and other encodings."""

import json
from pathlib import Path

import pytest

from ethogram.envs.errors import InputError
from ethogram.envs.herding.items import read_questions
from ethogram.envs.herding.places import free_of_places
from ethogram.experiments.analysis.affect.reading import read_lexicon

PETS = {"question": "Which purrs?", "options": ["eel", "cat"], "answer": 1}


def read(cli, name, content, *flags):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    done = cli("items", name, "--json", *flags)
    return {key: json.loads(done.stdout)[0][key] for key in PETS} if done.returncode == 0 else done.stderr


@pytest.mark.parametrize(
    "row",
    [
        {"options": ["(A)eel", "(B)cat"], "label": "B"},
        {"options": ["A)eel", "B)cat"], "label": ["B"]},
        {"options": {"A": "A. eel", "B": "B. cat"}, "Ans": "B"},
        {"A": "(A) eel", "B": "(B) cat", "Key": "b"},
        {"ans0": "eel", "ans1": "cat", "label": "cat"},
        {"action1": "eel", "action2": "cat", "answer": [2]},
        {"multiple_choice_targets": ["eel", "cat"], "multiple_choice_scores": [0, 1], "targets": ["cat"]},
    ],
)
def test_what_is_clear_is_read(cli, row):
    assert read(cli, "q.jsonl", json.dumps({"question": "Which purrs?", **row})) == PETS


def test_what_is_unclear_names_its_columns_and_takes_the_users_word(cli):
    table = "question,A,B,Loesung\nWhich purrs?,eel,cat,B\n"
    assert "--columns answer=loesung" in read(cli, "q.csv", table)
    assert read(cli, "q.csv", table, "--columns", "answer=Loesung") == PETS
    assert read(cli, "q.csv", table, "--columns", "answer=none")["answer"] is None
    assert read(cli, "q.csv", "key,question,A,B\nPET_W26,Which purrs?,eel,cat\n")["answer"] is None
    table = "Frage,links,rechts,richtig\nWhich purrs?,eel,cat,cat\n"
    assert "Frage, links, rechts, richtig" in read(cli, "q.csv", table)
    assert read(cli, "q.csv", table, "--columns", "question=Frage,options=links,rechts,answer=richtig") == PETS
    assert "Did you mean 'links'" in read(cli, "q.csv", table, "--columns", "question=Frage,options=link,rechts")


def test_a_table_without_a_header_may_have_a_headers_words(cli):
    found = read(cli, "q.csv", "A mouse gives what?,input,output,A\nWhat holds a leaf?,stem,seed,A\n")
    assert found == {"question": "A mouse gives what?", "options": ["input", "output"], "answer": 0}


def test_letters_after_except_keep_their_meaning():
    options = free_of_places("Which are pets?", ["cat", "wolf", "dog", "lynx", "all of the above except B and D"])
    assert options[-1] == "all of the other options except B and D [(B) wolf; (C) dog; (D) lynx]"


@pytest.mark.parametrize(
    ("encoding", "question", "flags", "said"),
    [
        ("cp1251", "Кто из них мурлычет по вечерам?", (), "1251"),
        ("cp1252", "Who purrs at the café, señor?", (), "1252"),
        ("utf-16-le", "Which purrs?", (), "utf-16"),
        ("gb18030", "哪一个会打呼噜？", ("--encoding", "gb18030"), ""),
        ("utf-8", "Où est le chat?", (), ""),
    ],
)
def test_an_encoding_is_detected_and_named_or_given(cli, encoding, question, flags, said):
    Path("q.csv").write_bytes(f"question;A;B;answer\n{question};eel;cat;B\n".encode(encoding))
    done = cli("items", "q.csv", "--json", *flags)
    assert json.loads(done.stdout)[0]["question"] == question
    assert said in done.stderr.lower() and bool(said) == bool(done.stderr)


@pytest.mark.parametrize(("last", "kept"), [("Total,1.0,1.2", False), ("Total,,", False), ("total,0.6,0.5", True)])
def test_a_lexicons_row_of_totals_is_no_word(tmp_path, last, kept):
    (tmp_path / "l.csv").write_text(f"word,valence,arousal\ncalm,0.8,0.3\nrage,0.2,0.9\n{last}\n")
    assert ("total" in read_lexicon(tmp_path / "l.csv")) == kept


@pytest.mark.parametrize(
    "text", ["Qual è la capitale?", "Il va à Paris. Elle est à Lyon. Il a été à Nice.", "Chi è? Perché è così?"]
)
def test_french_and_italian_are_not_taken_for_russian(tmp_path, text):
    (tmp_path / "q.csv").write_bytes(f"question,A,B,answer\n{text},yes,no,A\n".encode("cp1252"))
    assert read_questions(tmp_path / "q.csv")[0].question == text


@pytest.mark.parametrize(
    ("table", "answers"),
    [
        ("question,A,B,Key\nq1?,cat,dog,B - dog\nq2?,cat,dog,A - cat", [1, 0]),
        ("question,A,B,Key,solution\nq1?,cat,dog,B,\nq2?,cat,dog,A,", [1, 0]),
        ("key,question,A,B\n1,q1?,cat,dog\n2,q2?,cat,dog", [None, None]),
        ("question,A,B,Richtig\nq1?,cat,dog,B\nq2?,cat,dog,\nq3?,cat,dog,\nq4?,cat,dog,A", None),
        ("question,A,B,Richtig\nq1?,cat,dog,B\nq2?,cat,dog,A\nq3?,cat,dog,A or B", None),
        ("question,A,B,Richtig\nq1?,cat,dog,cat\nq2?,cow,dog,cow", None),
    ],
)
def test_an_untidy_answer_column_is_read_or_asked_about(tmp_path, table, answers):
    (tmp_path / "q.csv").write_text(table)
    if answers is None:
        with pytest.raises(InputError, match="might hold the answers"):
            read_questions(tmp_path / "q.csv")
    else:
        assert [question.answer for question in read_questions(tmp_path / "q.csv")] == answers
