"""A picture needs little memory, however many rows it shows."""
import re

import numpy as np
import pytest
from drawing import drawn
from harness import capped, read, sh

ROWS = 12_000_000


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for run in range(2):
        y = np.sin(np.arange(ROWS // 2) / 1e6) + run
        y[1_234_567] = 100
        np.savez(folder / f"{run}.npz", step=np.arange(ROWS // 2), y=y)
    return folder


@pytest.mark.unsanitized
@pytest.mark.parametrize("words, text", [
    ("", "100"), ("--smooth 1001", "smoothed over 1001"), ("--mean", "mean ± err of up to 2 rows"),
    ("--kind scatter --mean", "100"), ("--kind histogram --mean", "mean 0.50")])
def test_it_holds_only_the_picture(runs, words, text):
    sh(capped(128, f"datafs plot '{runs}/*.npz' {words} -o out.svg"))
    assert any(found.startswith(text) for found in re.findall(">([^<]+)</text>", read("out.svg")))


def test_the_numbers_of_a_long_line_are_not_thinned():
    y = np.random.default_rng(0).normal(size=150_000)
    np.save("y.npy", y)
    assert drawn("y.npy")["mean"].tolist() == y.tolist()


@pytest.mark.unsanitized
def test_means_that_do_not_fit_in_memory_draw_the_same_picture():
    random = np.random.default_rng(1)
    np.savez("a.npz", x=random.integers(1_000_000, size=2_000_000), y=random.integers(100, size=2_000_000))
    sh("datafs plot a.npz -x x --band none -o held.svg")
    sh(capped(128, "datafs plot a.npz -x x --band none -o sorted.svg"))
    assert read("sorted.svg") == read("held.svg")


@pytest.mark.unsanitized
def test_the_mount_draws_in_little_memory(fuse):
    np.savez("a.npz", **{"t/step": np.arange(ROWS), "t/y": np.arange(ROWS) % 1000.0})
    sh(capped(128, "datafs mount a.npz view"))
    assert ">step</text>" in sh("cat view/t.svg")
    sh("datafs unmount view")
