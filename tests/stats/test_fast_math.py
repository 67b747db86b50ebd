"""A program's -Ofast, flush-to-zero and traps change no number."""
import numpy as np
from harness import datafs, read, sh


def test_numbers_are_right_whatever_the_program_is_built_with():
    assert sh("test_fast_math").splitlines() == [
        "float refused", *["int refused"] * 3, "00", "0 differences", "traps kept"]
    run = np.load("run.zip")
    np.testing.assert_array_equal(run["float"], np.array([np.nan, 1e-40], np.float32))
    np.testing.assert_array_equal(run["log/epoch/x/mean"], [np.nan, np.nan, 1e-323])
    assert run["diverged"].view("u8").tolist() == [1, 0x7FF8000020000000] * 500
    assert run["log/epoch/x/count"].tolist() == [0, 3, 2]
    assert datafs("meta", "run.zip/float") == '{"tiny": 5e-324}\n'
    assert read("positive.tsv") == "k\tx\n1\t1e+300\n2\t5e-324\n"
