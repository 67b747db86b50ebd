"""YAML, against what PyYAML writes and reads."""
import argparse
import collections
import enum
import json
import pathlib
import random

import numpy as np
import pytest
import yaml
from harness import datafs, frame, needs, refused, write

pytestmark = needs("YAML")


def row(text):
    [only] = json.loads(datafs("cat", write("a.yaml", text), "--format", "json"))
    return only


def flat(mapping, prefix=""):
    found = {}
    for key, value in mapping.items():
        found.update(flat(value, f"{prefix}{key}/") if isinstance(value, dict) else {prefix + key: value})
    return found


@pytest.mark.parametrize("seed", range(6))
def test_it_reads_what_pyyaml_writes(seed):
    rng = random.Random(seed)
    scalars = [0, -17, 2 ** 63 - 1, 0.1, -2.5e-300, 1e22, 3.0, True, False, None, "adam", "no", "1.5", "007", "008", "",
               "null", "a: b # c", "two\nlines", "Zürich", "${model.lr}", "2024-05-01", "12:30", 'a "b" \\']

    def mapping(depth):
        return {f"k{i}": mapping(depth - 1) if depth and rng.random() < 0.3 else rng.choice(scalars) for i in range(8)}
    config = mapping(2)
    config["twice"] = config["again"] = mapping(0)
    text = yaml.dump(config, default_flow_style=seed % 2 == 0, allow_unicode=seed < 3, sort_keys=False)
    assert row(text) == flat(config) == row("\ufeff" + text.replace("\n", "\r\n"))


def test_scalars_and_merges_as_people_write_them():
    assert row("a: 1e-3\nb: 1_000\nc: 0x1F\nd: +.5\ne: Yes\nf: 010\ng: !!str 1\nh: !!float '2.5'\ni: inf\nj: 1.") == {
        "a": 0.001, "b": 1000, "c": 31, "d": 0.5, "e": True, "f": "010", "g": "1", "h": 2.5, "i": "inf", "j": 1}
    assert datafs("cat", write("a.yml", "a: -.inf\nb: .nan"), "--format", "csv").lower() == "a,b\n-inf,nan\n"
    text = "a: &a {x: 1, y: 2}\nb: &b {x: 3, z: 4}\nc: {y: 5, <<: [*a, *b]}\n"
    assert row(text) == flat(yaml.safe_load(text))
    assert frame("cat", write("a.yaml", "---\nx: 1\n---\nx: 2\n---\n"))["x"].tolist() == [1, 2]


class Mode(enum.Enum):
    quick = "quick"


class Settings(dict):
    pass


class Layer:
    def __init__(self):
        self.width, self.owner = 3, self


def test_python_s_objects():
    hparams = {"args": argparse.Namespace(lr=0.5), "act": json.JSONDecoder, "data": pathlib.PurePosixPath("/a/b"),
               "f8": np.float64(0.1), "g8": np.float64(-3), "f4": np.float32(0.1), "i2": np.int16(-300),
               "b": np.bool_(True), "mode": Mode.quick, "ordered": collections.OrderedDict(k=1), "own": Settings(k=2),
               "layer": Layer(), "sizes": (64, 32)}
    write("run/hparams.yaml", yaml.dump(hparams))
    [found] = json.loads(datafs("cat", write("run/m.csv", "x\n1\n"), "--with", "hparams", "--format", "json"))
    assert found == {"x": 1, "args/lr": 0.5, "act": "json.decoder.JSONDecoder", "data": "/a/b", "f8": 0.1, "g8": -3,
                     "f4": 0.1, "i2": -300, "b": True, "mode": "quick", "ordered/k": 1, "own/k": 2, "sizes": "[64 32]",
                     "layer/class": f"{__name__}.Layer", "layer/width": 3, "layer/owner": None}


def test_wandb_s_wrappers():
    old = "wandb_version: 1\n\nlr:\n  desc: null\n  value: 0.1\n_wandb:\n  desc: null\n  value: {cli_version: 0.16.0}\n"
    assert row(old + "opt:\n  value:\n    name: adam\n") == {"lr": 0.1, "opt/name": "adam"}
    assert row("clip: {value: 1}\nlr: 2\n") == {"clip/value": 1, "lr": 2}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(50))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(99))


@pytest.mark.parametrize("text, why", [
    (LAUGHS, "aliases stand for more than 1 MiB"), (CHAIN, "line 64: it nests more than 64 deep"),
    ("[" * 10 ** 6, "nests more than 64 deep"), ("a: 1\n" * 2 ** 22, "at most 16 MiB"),
    ("[" + "1," * 10 ** 6 + "]", "more than 1000000 keys and values"),
    ("a: 1\nb: *c\n", "line 2: the alias *c has no anchor"), ("a: 1\n\tb: 2\n", "line 2: it is not YAML"),
    (b"a: 1\nb: Z\xfcrich\n", "line 2: it is not text in UTF-8"), ("just words\n", "it is one text"),
], ids=lambda x: x[:20] if isinstance(x, str) else "bytes")
def test_what_is_refused(text, why):
    assert why in refused("cat", write("a.yaml", text))
