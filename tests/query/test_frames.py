"""A frame's value stands in the row of each atom, and counts once."""
import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, read, write
from scipy import stats

FRAMES = pd.DataFrame({"atoms": [2, 9, 3, 3, 5], "energy": [1, 5, 2, 2, 3.5], "volume": [3, 1, 4, 4, 9.5]})
ATOMS = FRAMES.loc[FRAMES.index.repeat(FRAMES["atoms"])].assign(x=np.random.default_rng(0).random(22))


@pytest.fixture(autouse=True)
def trajectory():
    texts = [f"{atoms}\nenergy={energy} volume={volume} Properties=species:S:1:pos:R:3\n"
             + "".join(f"H {x} 0 0\n" for x in ATOMS.loc[number, "x"])
             for number, atoms, energy, volume in FRAMES.itertuples()]
    write("t.xyz", "".join(texts))
    for number, text in enumerate(texts):
        write(f"each/{number}.xyz", text)


def drawn(*words):
    datafs("plot", "t.xyz", *words, "-fo", "drawn.csv")
    return pd.read_csv("drawn.csv")


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("words", [[], ["--columns", "x,volume,energy"],
                                   ["--calc", "energy=2*energy", "--columns", "energy,volume,x"]])
def test_correlations(method, words):
    found = frame("corr", "t.xyz", "--method", method, *words).set_index("name")
    assert found["energy"]["volume"] == found["volume"]["energy"] == pytest.approx(FRAMES.corr(method).energy.volume)
    assert found["energy"]["x"] == pytest.approx(ATOMS.corr(method).energy.x)


def test_fits():
    line = stats.linregress(FRAMES["volume"], FRAMES["energy"])
    for words in ["--model", "energy = a*volume + b"], ["--calc", "v=volume", "--model", "energy = a*v + b"]:
        np.testing.assert_allclose(frame("fit", "t.xyz", *words)[["a", "a/err", "dof"]], [[line.slope, line.stderr, 3]])
    assert frame("fit", "t.xyz", "--model", "energy = a*x + b", warns="")["dof"][0] == 20
    datafs("plot", "t.xyz", "--kind", "scatter", "-x", "volume", "--columns", "energy", "-o", "t.svg")
    assert f"r = {line.rvalue:.3f}" in read("t.svg")


def test_plots():
    for words in [], ["--mean"]:
        found = drawn("--columns", "energy", *words)
        assert found["mean"].tolist() == FRAMES["energy"].tolist() and set(found["count"]) == {1}
    assert drawn("--columns", "energy", "-x", "volume")["count"].tolist() == [1, 1, 2, 1]
    assert len(drawn("--columns", "energy", "-x", "x", "--kind", "scatter", "--no-fit")) == 22
    datafs("plot", "t.xyz", "--kind", "histogram", "--columns", "energy,x", "-o", "t.svg")
    assert f"mean {FRAMES['energy'].mean():.4g}" in read("t.svg") and f"mean {ATOMS['x'].mean():.4g}" in read("t.svg")


def test_a_file_for_each_frame():
    assert frame("corr", "each/*.xyz", "--columns", "energy,volume")["energy"][1] == pytest.approx(
        FRAMES.corr().energy.volume)
    assert frame("fit", "each/*.xyz", "--model", "energy = a*volume + b")["dof"][0] == 3
