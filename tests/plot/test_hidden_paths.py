"""`--only`, which hides paths and leaves the looks of the others alone."""
import re

import numpy as np
import pandas as pd
import pytest
from drawing import drawn, figure
from harness import read, refused


def save_runs(rates):
    for number, lr in enumerate(rates):
        for seed in 0, 1:
            np.savez(f"r{number}_{seed}.npz", step=[0, 1], y=[lr + seed, 2.0 * lr], **{"params/lr": lr})


def looks(*words):
    """The colour and the dashes of each line."""
    figure(*words)
    inside = re.search("<g clip-path.*</g>", read("out.svg"), re.S)[0]
    return [re.sub(' d="[^"]*"', "", line) for line in re.findall('<path fill="none"[^>]*>', inside)]


@pytest.mark.parametrize("words", [["r*.npz", "--with", "params", "--by", "lr"],
                                   ["r*.npz", "--with", "params", "--by", "lr", "--over", "source"],
                                   ["r0_*.npz", "r1_*.npz", "r2_*.npz", "--mean"], ["r?_0.npz"]])
def test_a_group_keeps_its_colour_its_name_and_its_numbers(words):
    save_runs([1, 2, 3])
    words = [*words, "-x", "step", "--columns", "y"]
    whole, only = drawn(*words), ["--only", "r2_0.npz" if words[0] == "r?_0.npz" else "r2_*.npz"]
    last = whole["series"].iloc[-1]
    pd.testing.assert_frame_equal(drawn(*words, *only), whole[whole["series"] == last].reset_index(drop=True))
    assert len(set(looks(*words))) == 3 and looks(*words, *only) == looks(*words)[2:]
    assert last in figure(*words, *only)[0]


def test_a_hidden_run_leaves_its_mean():
    save_runs([1])
    assert drawn("r*.npz", "--mean", "--columns", "y", "--only", "r0_1.npz")["mean"].tolist() == [2, 2]


def test_two_of_very_many_series_never_look_the_same():
    save_runs(range(29))
    words = ["r*_0.npz", "--with", "params", "--by", "lr", "-x", "step", "--columns", "y"]
    assert len(set(looks(*words, "--only", "r0_0.npz", "--only", "r28_0.npz"))) == 2


def test_only_the_paths_can_be_chosen():
    save_runs([1, 2])
    assert "--only names r1_0.npz, which is not among the paths" in refused("plot", "r0_*", "--only", "r1_0.npz")
