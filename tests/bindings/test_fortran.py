"""The Fortran module, built with one line against the installed package."""
import shutil
import subprocess

import numpy as np
import pytest
from harness import SOURCE, datafs, frame, sh, snippets, write

pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("fortran")]
KINDS = SOURCE / "tests/bindings/kinds.f90"
M = np.arange(1, 13, dtype="i4").reshape(3, 4)
EXPECTED = {
    "int8": np.int8(-8), "int16": np.int16([-16]), "int32": np.int32(-32), "int64": np.int64(2**63 - 1),
    "float32": np.float32(0.1), "float64": 0.1, "quad": [0.1, 2], "complex64": np.complex64(1 - 2j),
    "complex128": [1 - 2j], "complex_quad": 1 - 2j, "logical": [[True, False, False], [True, True, True]],
    "c_bool": True, "logical8": [False, True], "deep": M.ravel()[:6].reshape(3, *[1] * 13, 2), "matrix": M,
    "strided": M[::-1, ::2], "row": M[:, 1], "pointer": M[:, 1], "assumed": M[:, 2], "transposed": M.T,
    "picked": M[0, [3, 0]], "masses": [0.5, 1.5, 2.5], "names": ["H", "He", "Li"], "imaginary": [2.0, 4.0],
    "doubles": [[0.5, 2.5]], "foreign_bytes": [True, False, True], "foreign_words": [True, False, True],
    "both/n": np.int32(1), "both/x": [0.5], "batch/step/step": [0, 1, 2], "batch/step/v": M.reshape(6, 2)[:3],
    "table/v": M.reshape(6, 2)[:4],
    "nothing": M[:0], "columns": np.stack([M[0], 0 * M[0], M[1], M[2]]), "text/padded": "  two words",
    "text/empty": "", "text/part": "two", "text/rows": ["größe", ""], "run/log/block/a/sum": [0.5],
    "run/log/block/pos/max": [[[2.0, 4, 6], [8, 10, 12]]], "run/log/block/speed/sum": [[1, 3]],
    "run/log/block/speed/max": [[1, 2]]}


def check_kinds():
    result = subprocess.run(["./a.out"], capture_output=True, text=True)
    assert result.stdout == "all came back\n", result.stderr
    assert result.returncode != 0 and "datafs: datafs_set: the datafs_dir is NULL: it is not open" in result.stderr
    saved = np.load("kinds.zip")
    for name, expected in EXPECTED.items():
        expected = np.asarray(expected)
        assert saved[name].tolist() == expected.tolist() and saved[name].shape == expected.shape, name
        assert saved[name].dtype == expected.dtype or expected.dtype.kind == "U", name
    assert datafs("meta", "kinds.zip/run/log/step/speed", "unit") == "m/s\n"
    assert datafs("cat", "kinds.zip/notes.md") == "kept  "
    assert frame("cat", "kinds.zip/run/log/step").b.isna().tolist() == [True, True, False]


@pytest.mark.parametrize("flags", ["-O2 -ffpe-trap=invalid,zero,overflow", "-O0 -fcheck=bounds"])
def test_every_kind_rank_and_section(installed, flags):
    sh(f"gfortran -std=f2018 -Wall -Werror {flags} {KINDS} $(pkg-config --cflags --libs datafs-fortran)")
    check_kinds()


def test_the_installed_source_builds_as_the_manual_says(installed):
    write("sim.f90", KINDS.read_text())
    line, = snippets("docs/fortran.md", "sh")
    sh(line.replace("ifx", "gfortran -fcheck=bounds"))
    check_kinds()


@pytest.mark.slow
def test_flang(installed):
    flang = shutil.which("flang-22") or shutil.which("flang") or pytest.skip("no flang")
    sources = "$(pkg-config --variable=fortran_source datafs) $(pkg-config --variable=fortran_mpi_source datafs)"
    sh(f"{flang} -c {sources} && {flang} datafs.o {KINDS} $(pkg-config --libs datafs)", patience=600)
    check_kinds()


def test_nothing_is_shared_between_threads(installed):
    """gfortran keeps the length of a function's deferred-length result in a static variable of its caller."""
    sh(f"gfortran -c -frecursive $(pkg-config --variable=fortran_source datafs) {KINDS}")
    symbols = sh("nm datafs.o kinds.o")
    assert "datafs_error" in symbols and "slen" not in symbols
