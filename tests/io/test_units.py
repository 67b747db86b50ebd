"""Columns of unlike units, put into one."""
import json
from fractions import Fraction
from typing import Any

import numpy as np
import pytest
from harness import datafs, frame, refused, write


def save(name: str, unit: str, values: Any, **others: Any) -> str:
    np.savez(name, x=np.array(values), **others)
    if unit:
        datafs("meta", f"{name}/x", f"unit={unit}")
    return name


def merged(*paths: str) -> Any:
    datafs("merge", "-f", *paths, "all.zip")
    return np.load("all.zip")["x"]


@pytest.mark.parametrize("first, second, factor", [
    ("s", "ms", Fraction(1, 1000)), ("fs", "ps", 1000), ("h", "min", Fraction(1, 60)), ("us", "µs", 1),
    ("nm", "Å", Fraction(1, 10)), ("MiB", "GiB", 1024), ("kB", "MB", 1000), ("eV", "meV", Fraction(1, 1000)),
    ("kJ/mol", "J/mol", Fraction(1, 1000)), ("m^3", "cm^3", Fraction(1, 10**6)), ("bar", "kPa", Fraction(1, 100)),
    ("samples/s", "samples/min", Fraction(1, 60)),
])
def test_a_conversion_gives_the_nearest_double(first: str, second: str, factor: Fraction) -> None:
    values = np.random.default_rng(0).normal(size=300)
    both = merged(save("a.npz", first, [1.5]), save("b.npz", second, values))
    assert both.tolist() == [1.5] + [float(Fraction(x) * factor) for x in values]
    assert first in datafs("meta", "all.zip/x")


@pytest.mark.parametrize("first, second", [("s", "m"), ("nm", "A"), ("KB", "B"), ("MB", "Mb"), ("K", "°C"),
                                           ("eV", "kcal/mol"), ("s", "Ms"), ("m/s", "m")])
def test_what_is_not_known_exactly_is_refused(first: str, second: str) -> None:
    paths = save("a.npz", first, [1.5]), save("b.npz", second, [2.5])
    for words in (["merge", *paths, "all.zip"], ["merge", *paths, "all.csv"], ["tail", "--each", *paths],
                  ["cat", paths[0], "--join", paths[1]], ["cp", *paths, "all.csv", "--columns", "x"]):
        assert f"its unit is {first} in one and {second} in another" in refused(*words)


def test_integers_are_not_rounded() -> None:
    save("ns.npz", "ns", [1700000000123456789])
    save("s.npz", "s", np.array([1700000001], np.int32))
    assert merged("ns.npz", "s.npz").tolist() == [1700000000123456789, 1700000001 * 10**9]
    assert "1700000000123456789 ns would be rounded in s" in refused("merge", "-f", "s.npz", "ns.npz", "all.zip")
    assert "out of range in ns" in refused("merge", "-f", "ns.npz", save("h.npz", "h", [10**7]), "all.zip")
    assert merged("s.npz", save("ms.npz", "ms", [9, 1500])).tolist() == [1700000001, 0.009, 1.5]


def test_the_first_unit_holds_for_a_long_column_and_for_a_scalar() -> None:
    long = np.arange(300_000)
    both = merged(save("a.npz", "", [7.0]), save("b.npz", "s", 2.0, y=[1, 2]), save("c.npz", "ms", long),
                  save("d.npz", "min", 1, y=[1, 2]))
    assert both.tolist() == [7, 2, 2, *(long / 1000), 60, 60]
    assert datafs("find", "all.zip", "--meta", "unit=s") == "all.zip/x\n"


def test_numpys_times_stay_whole() -> None:
    np.savez("s.npz", x=np.array([2, "NaT"], "m8[s]"))
    np.savez("m.npz", x=np.array([2], "m8[m]"))
    assert merged("s.npz", "m.npz")[[0, 2]].astype(int).tolist() == [2, 120]
    assert "would be rounded" in refused("merge", "-f", "m.npz", "s.npz", "all.zip")


def test_a_join_converts_its_keys() -> None:
    save("left.npz", "s", [0.5, 2])
    save("right.npz", "ms", [2000, 500], tag=["late", "early"])
    assert frame("cat", "left.npz", "--join", "right.npz")["tag"].tolist() == ["early", "late"]


def test_the_blocks_of_a_text_are_converted() -> None:
    assert frame("cat", write("t.csv", "t,x\ns,K\n0,1\nx,t\nmK,s\n2,1\n"))["x"].tolist() == [1, 0.002]


def test_aggregates_have_the_unit_of_their_directory() -> None:
    for unit, size in ("eV", 1), ("meV", 1000):
        np.savez(f"{unit}.npz", **{"block": [0], "E/mean": [2.0 * size], "E/var": [3.0 * size**2], "E/count": [5]})
        datafs("meta", f"{unit}.npz/E", f"unit={unit}")
    for target in "all.zip", "all.csv":
        datafs("merge", "eV.npz", "meV.npz", target)
        rows = json.loads(datafs("cat", target, "--format", "json"))
        assert [(row["E/mean"], row["E/var"], row["E/count"]) for row in rows] == [(2, 3, 5)] * 2
    assert frame("cat", "eV.npz", "meV.npz", warns="from meV to eV")["E/mean"].tolist() == [2, 2]
