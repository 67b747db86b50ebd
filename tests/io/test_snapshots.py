"""Other programs open our snapshots, and we open theirs."""
import io
import json
import struct
import zipfile

import numpy as np
import pytest
from harness import DATA, datafs, files_in, needs_data, refused, sh, write


def assert_same(ours, theirs):
    if theirs.dtype.kind == "S":
        theirs = theirs.astype(str)
    assert ours.shape == theirs.shape
    if theirs.dtype.kind != "U":
        assert ours.dtype == (np.float32 if theirs.dtype.str[1:] == "f2" else theirs.dtype.newbyteorder("="))
    np.testing.assert_array_equal(ours, theirs)


def through_datafs(path):
    datafs("cp", "-f", path, "out.npy")
    return np.load("out.npy")


@pytest.mark.parametrize("compress", [[], ["--compress"]])
def test_numpy_and_unzip_open_a_snapshot(sample, compress):
    datafs("cp", *compress, sample, "s.zip")
    assert "No errors" in sh("unzip -t s.zip")
    snapshot = np.load("s.zip", allow_pickle=False)
    assert snapshot["log/trial/sse"].tolist() == [0.25 * (i % 4) + i // 4 for i in range(12)]
    assert snapshot["params/name"][()] == "première"
    assert snapshot["types/string"].tolist() == [["a", ""], ["日本語", "tab\there"], ["007", "=1+1"]]
    assert snapshot["odd/no rows"].shape == (0, 2, 3)
    assert snapshot["odd/ends in nul"]["utf8_bytes"].tobytes() == b"a\0"
    assert snapshot["notes.md"] == b"# Notes\n"
    children = json.loads(snapshot["types/.datafs.json"])["children"]
    assert len(children) == 14
    for child in children[:-1]:
        assert_same(snapshot[f"types/{child['name']}"], np.array([[1, 0], [1, 1], [0, 0]], child["type"]))


def test_stored_values_are_aligned(sample):
    with open(sample, "rb") as file:
        members = [member for member in zipfile.ZipFile(sample).infolist() if member.filename.endswith(".npy")]
        assert len(members) > 20
        for member in members:
            file.seek(member.header_offset + 26)
            assert (member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))) % 64 == 0


def test_fuse_zip_opens_a_snapshot(fuse, sample):
    sh("mkdir view; fuse-zip -r run.zip view; unzip -q run.zip -d unzipped")
    assert files_in("view") == files_in("unzipped")


def test_snapshot_to_folder_and_back_changes_nothing(sample):
    sh("datafs cp run.zip folder; datafs cp folder back.zip; cmp run.zip back.zip; unzip -q run.zip -d unzipped")
    assert files_in("folder") == files_in("unzipped")
    assert datafs("cat", "folder/log/trial/hits.npy").split()[:3] == ["hits", "NaN", "1"]
    datafs("cp", "run.zip/log/trial", "t.tsv")
    assert datafs("diff", "--values", "run.zip/log/trial", "t.tsv") == ""


def test_a_header_wins_over_the_sidecar(sample):
    sh("unzip -q run.zip -d folder")
    np.save("folder/log/trial/hits.npy", np.arange(1, 13, dtype="uint32"))
    sh("cd folder; zip -q ../run.zip log/trial/hits.npy")
    for place in "folder", "run.zip":
        assert "hits\tuint32\t(12,)" in datafs("ls", "-l", f"{place}/log/trial")
        assert "NaN" not in datafs("cat", f"{place}/log/trial/hits")


ARRAYS = {
    "big-endian": np.arange(6, dtype=">i4").reshape(2, 3),
    "big-endian complex": np.array([1 + 2j, 3 - 4j], ">c8"),
    "fortran": np.asfortranarray(np.arange(24.0).reshape(2, 3, 4)),
    "0-d": np.array(2.5, "f4"),
    "empty": np.zeros((0, 3), "u2"),
    "empty cell": np.zeros((3, 0)),
    "U": np.array([["é", ""], ["😀b", "c"]], ">U3", order="F"),
    "S": np.array([b"ab", b"", b"c\0d"]),
    "every float16": np.arange(65536, dtype="u2").view("f2"),
    "big-endian float16": np.array([1.5, -0.1], ">f2"),
}


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("name", ARRAYS)
def test_npy_as_numpy_writes_it(name, version):
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, ARRAYS[name], version)
    assert_same(through_datafs("in.npy"), ARRAYS[name])


def test_python_2_header():
    header = b"{'descr': u'<i2', 'fortran_order': False, 'shape': (2L, 1L), }\n"
    write("in.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + b"\1\0\2\0")
    assert through_datafs("in.npy").tolist() == [[1], [2]]


def test_datetimes_and_records():
    np.save("t.npy", np.array(["1970-01-02", "NaT"], "datetime64[s]"))
    assert datafs("cat", "t.npy") == "t\n86400\nNaN\n"
    assert datafs("meta", "t.npy", "unit") == "s\n"
    fields = [("n", "u1"), ("pos", ">f8", (2,)), ("in", [("é/名", "U2")])]
    with open("r.npy", "wb") as file:
        records = np.array([(1, [2, 3], ("a",)), (4, [5, 6], ("bc",))], np.dtype(fields, align=True))
        np.lib.format.write_array(file, records, (3, 0))
    assert datafs("cat", "r.npy") == "n\tpos[0]\tpos[1]\tin/é/名\n1\t2\t3\ta\n4\t5\t6\tbc\n"


def test_pickles_and_long_doubles_are_refused_by_name_and_the_rest_opens():
    np.savez("mixed.npz", good=[1, 2], objects=np.array([{}, None]), long=np.ones(2, np.longdouble))
    assert datafs("ls", "mixed.npz").split() == ["good", "objects", "long"]
    assert datafs("cat", "mixed.npz", warns="objects.npy.*pickled.*\n.*long.npy.*long doubles") == "good\n1\n2\n"
    assert "objects.npy': it holds pickled" in refused("cp", "mixed.npz", "copy.zip")
    assert "long doubles" in refused("cat", "mixed.npz/long")


def test_a_cut_npy_is_refused():
    np.save("x.npy", np.arange(100))
    write("cut.npy", open("x.npy", "rb").read()[:-1])
    assert "cut.npy': it ends early" in refused("cat", "cut.npy")


def test_archives_are_entered_at_any_nesting():
    inner = io.BytesIO()
    np.savez_compressed(inner, x=[1, 2])
    with zipfile.ZipFile("outer.zip", "w", zipfile.ZIP_BZIP2) as outer:
        outer.writestr("data/inner.npz", inner.getvalue())
        outer.writestr("data/t.csv", "a\n5\n")
        outer.writestr("data/t.tsv", "b\n6\n")
        outer.writestr("__MACOSX/._t.csv", b"\0\5")
    assert datafs("ls", "outer.zip/data").split() == ["inner", "t.csv", "t.tsv"]
    assert datafs("cat", "outer.zip/data/inner.npz/x") == datafs("cat", "outer.zip/data/inner/x.npy") == "x\n1\n2\n"
    assert datafs("cat", "outer.zip/data/t.tsv/b") == "b\n6\n"


@needs_data
def test_public_npy_files():
    paths = [*DATA.glob("npy/*/*.npy"), *DATA.glob("tpugraphs/*.npy")]
    assert len(paths) >= 40
    for path in paths:
        assert_same(through_datafs(path), np.load(path))


def test_a_zip_with_a_comment_and_names_in_a_code_page():
    with zipfile.ZipFile("old.zip", "w") as archive:
        archive.writestr("cafX.csv", "a\n1\n")
        archive.comment = b"c" * 60000
    with open("old.zip", "rb") as archive:
        write("dos.zip", archive.read().replace(b"cafX", "café".encode("cp437")))
    assert datafs("cat", "dos.zip/café") == "a\n1\n"
