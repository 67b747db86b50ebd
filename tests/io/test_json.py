"""JSON and JSON Lines."""
import json
import math
import random

import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, refused, write


def rows(path, *options, warns=None):
    return json.loads(datafs("cat", path, "--format", "json", *options, warns=warns))


TWO = [{"step": 1, "loss": 0.5}, {"step": 2, "loss": 0.25}]


@pytest.mark.parametrize("name, content", [
    ("t.json", json.dumps(TWO)),
    ("t.json", json.dumps(TWO, indent=2)),
    ("t.json", '{"step": [1, 2], "loss": [0.5, 0.25]}'),
    ("t.json", pd.DataFrame(TWO).to_json()),
    ("t.json", pd.DataFrame(TWO).to_json(orient="records", lines=True)),
    ("t.json", "".join(json.dumps(row, indent=1) for row in TWO)),
    ("t.json", json.dumps(TWO).encode("utf-16")),
    ("t.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, TWO))),
    ("t.json", pd.DataFrame(TWO).to_json(orient="split", index=False)),
    ("t.txt", "\n".join(map(json.dumps, TWO))),
    ("t.ndjson", json.dumps(TWO)),
    ("t.log", "\n".join(map(json.dumps, TWO))),
])
def test_the_shapes_of_a_table(name, content):
    assert rows(write(name, content)) == TWO


def test_keys_come_and_go_and_nest():
    write("t.jsonl", '{"step": 1, "train": {"loss": NaN, "n": 3}}\n{"val/loss": -Infinity, "step": 2, "train": null}\n'
                     '{"step": 3, "train": {"loss": 2}, "ok": true, "note": "\\u00e9\\ud83d\\ude00"}\n')
    assert datafs("cat", "t.jsonl").splitlines() == [
        "step\ttrain/loss\ttrain/n\tval/loss\tok\tnote", "1\tNaN\t3\tNaN\tNaN\t", "2\tNaN\tNaN\t-inf\tNaN\t",
        "3\t2\tNaN\tNaN\ttrue\té😀"]
    assert datafs("ls", "t.jsonl/train").split() == ["loss", "n"]


def test_a_table_within_a_document():
    write("trainer_state.json", json.dumps({"best": 0.25, "log_history": TWO, "args": {"sizes": [[1, 2], [3, 4]]}}))
    assert rows("trainer_state.json/log_history") == TWO
    assert rows("trainer_state.json/best") == [{"best": 0.25}]
    assert json.loads(datafs("cat", "trainer_state.json"))["best"] == 0.25
    datafs("cp", "trainer_state.json/args/sizes", "sizes.npy")
    assert np.load("sizes.npy").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("tail, warning", [
    ('{"step": 3, "loss": 0.1', "line 3: the last line is cut short"),
    ('Traceback (most recent call last):\n  File "x"\n', "line 3: it is no JSON object.*1 more"),
])
def test_lines_that_are_dropped_are_counted(tail, warning):
    assert rows(write("t.jsonl", "".join(json.dumps(row) + "\n" for row in TWO) + tail), warns=warning) == TWO


def test_values_of_several_kinds_become_text():
    assert rows(write("t.jsonl", '{"x": 1}\n{"x": "high"}\n'), warns="line 2: 'x' is read as text") == [
        {"x": "1"}, {"x": "high"}]


@pytest.mark.parametrize("content, cause", [
    ('[{"a": 1}, {"a": 2', "the JSON is cut short"),
    ("{'a': 1}", "a name in double quotes should come"),
    ("[" * 100000, "less nesting"),
])
def test_what_is_not_json_is_refused(content, cause):
    assert cause in refused("stats", write("t.json", content))


def test_names_that_never_repeat_are_refused():
    assert "nearly all missing" in refused("stats", write("t.jsonl", "".join(f'{{"k{i}": 1}}\n' for i in range(9000))))


def test_our_own_json_reads_back():
    np.savez("t.npz", n=[1, 2 ** 63 - 1], x=[np.inf, np.nan], ok=[True, False], s=['a"\n', "007"],
             z=[1 + 2j, -0.5j], m=np.arange(12.0).reshape(2, 3, 2) / 7)
    datafs("cp", "t.npz", "t.json")
    datafs("cp", "t.json", "back.npz")
    for name, values in np.load("t.npz").items():
        np.testing.assert_array_equal(np.load("back.npz")[name], values, strict=True)


def test_many_lines_are_read_as_python_reads_them():
    rng = random.Random(1)
    logged = [{key: rng.choice([rng.gauss(0, 1) * 10.0 ** rng.randint(-300, 300), rng.randint(-9, 9), math.nan])
               for key in rng.sample("abcdef", rng.randint(1, 6))} for _ in range(30000)]
    write("t.jsonl", "".join(json.dumps(row) + "\n" for row in logged))
    pd.testing.assert_frame_equal(frame("cat", "t.jsonl"), pd.DataFrame(logged), check_exact=True)


def test_json_stays_plain_unless_a_path_names_it():
    write("runs/broken.json", "{")
    write("runs/a/t.jsonl", '{"x": 1}\n')
    assert frame("cat", "runs/*/t.jsonl")["x"].tolist() == [1]
    assert frame("stats", "runs/**/t.jsonl")["mean"].tolist() == [1]
    datafs("cp", "runs", "runs.zip")
    assert datafs("ls", "runs.zip/a").split() == ["t.jsonl"]
    assert frame("stats", "runs.zip/*/t.jsonl")["mean"].tolist() == [1]
    assert frame("cat", "runs/*/*.jsonl/x")["x"].tolist() == [1]
