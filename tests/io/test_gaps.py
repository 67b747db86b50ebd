"""Missing rows in files, as other programs see and write them."""
import base64
import io
import json
import os
import zipfile

import numpy
import pytest
from harness import datafs, frame, read, refused, sh, snippets


def test_the_manual_s_numpy_reads_the_bits_and_a_few_ranges_stay_version_1():
    sh("test_simulation gapped run.zip; datafs cp run.zip folder; datafs cp run.zip/rarely_missing few")
    sidecar = json.loads(read("folder/.datafs.json"))
    assert (sidecar["datafs"], sidecar["children"][0]["missing"]) == (2, [[70, 71]])
    scope = {"numpy": numpy, "base64": base64, "child": sidecar["children"][1]}
    exec(snippets("docs/format.md", "python")[0], scope)
    assert (scope["missing"] == (numpy.arange(13000) % 3 == 0)).all()
    assert json.loads(read("few/.datafs.json"))["datafs"] == 1


def test_bits_go_out_and_back_in_through_a_mount(fuse):
    sh("""test_simulation gapped run.zip; datafs mount run.zip out; datafs mount --write new.zip in
          cp -r out in/back; datafs unmount out; datafs unmount in""")
    assert datafs("diff", "run.zip", "new.zip/back") == ""


def write_version_1(rows, missing, padding=0):
    values = io.BytesIO()
    numpy.save(values, numpy.arange(rows) % 2 == 1)
    with zipfile.ZipFile("old.zip", "w") as archive:
        with archive.open(".datafs.json", "w", force_zip64=True) as sidecar:
            child = {"name": "x", "type": "bool", "shape": [rows], "missing": missing}
            sidecar.write(json.dumps({"datafs": 1, "children": [child]}).encode())
            for _ in range(padding):
                sidecar.write(b" " * 2 ** 20)
        archive.writestr("x.npy", values.getvalue())


@pytest.mark.parametrize("padding", [0, pytest.param(1025, marks=pytest.mark.slow)])
def test_version_1_opens_at_any_size_and_is_saved_small(padding):
    write_version_1(100000, [[row, row + 1] for row in range(0, 100000, 2)], padding)
    datafs("cp", "old.zip", "new.zip")
    assert os.path.getsize("new.zip") < 120000
    assert frame("stats", "new.zip", "--stat", "count,mean").values.tolist() == [["x", 50000, 1]]


@pytest.mark.parametrize("missing, cause", [([[2, 3], [0, 1]], "in order"), ([1], "in order"), (["*"], "base64"),
                                            (["AQ==", [0, 1]], "in order")])
def test_marks_that_make_no_sense_are_refused(missing, cause):
    write_version_1(4, missing)
    assert cause in refused("cat", "old.zip")


def test_marks_past_the_last_row_cost_nothing():
    write_version_1(4, [[2, 2 ** 60]])
    datafs("cp", "old.zip", "new.zip")
    assert datafs("cat", "new.zip").split() == ["x", "false", "true", "NaN", "true"]


def test_missing_rows_stay_missing_when_numpy_has_made_floats_of_them():
    sh("test_simulation gapped run.zip; datafs cp run.zip folder")
    name = json.loads(read("folder/.datafs.json"))["children"][1]["name"]
    before = frame("stats", f"folder/{name}", "--stat", "count,mean").values.tolist()
    numpy.save(f"folder/{name}.npy", numpy.load(f"folder/{name}.npy").astype(float))
    after = frame("stats", "folder", "--columns", name, "--stat", "count,mean", warns="").values.tolist()
    assert after == before and before[0][1] < 13000
