"""Steps that a restart repeats are never counted twice unasked."""
import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, refused, write


def restarted(rng, steps=60):
    """All that a job logs which is restarted a few times, and the rows that stand."""
    logged, standing, step = [], {}, 0
    while step < steps:
        standing = {earlier: x for earlier, x in standing.items() if earlier < step}
        for step in range(step, min(step + rng.integers(15, 30), steps)):
            standing[step] = rng.normal()
            logged.append((step, standing[step]))
        step = step - rng.integers(0, 6) if step + 1 < steps else steps
    return pd.DataFrame(logged, columns=["step", "x"]), pd.Series(standing)


@pytest.mark.parametrize("seed", range(12))
def test_they_are_refused_until_the_later_rows_count(seed):
    logged, standing = restarted(np.random.default_rng(seed))
    name = ["step", "Time", "tick"][seed % 3]
    index = ["--index", name] if name == "tick" else []
    logged.rename(columns={"step": name}).to_csv("a.csv", index=False)
    row = np.flatnonzero(logged["step"].diff() <= 0)[0] + 1
    for query in ["stats"], ["stats", "--by", name], ["stats", "--columns", "x"], ["corr"], [
            "cat", "--per-run", "m=mean(x)"], ["plot", "-x", name]:
        message = refused(query[0], "a.csv", *query[1:], *index)
        assert f"in row {row} " in message and "--restarts later" in message
    assert len(frame("cat", "a.csv", *index)) == len(logged)
    assert frame("stats", "a.csv", "--columns", "x", "--restarts", "keep", *index)["count"][0] == len(logged)
    found = frame("cat", "a.csv", "--restarts", "later", "--calc", "c=cumsum(x)", *index,
                  warns=f"{len(logged) - len(standing)} rows are left out")
    np.testing.assert_allclose(found, np.transpose([standing.index, standing, standing.cumsum()]), atol=1e-12)


@pytest.mark.parametrize("text", [
    "T,step,x\n" + "".join(f"{t},{s},{s * t}\n" for t in (1, 2) for s in range(9)),
    "seed,step,x\n" + "".join(f"{t},{s + t},{s}\n" for t in (1, 2) for s in range(9)),
    "epoch,step,x\n" + "".join(f"{t},{s},{s}\n" for t in (1, 2) for s in range(9)),
    "step,particle,x\n" + "".join(f"{s},{p},{s}\n" for s in range(9) for p in (1, 2)),
    "step,lr,x,val\n" + "".join(f"{s},1,{s},\n" for s in range(9)) + "8,1,,5\n",
    "step,split,x\n" + "".join(f"{s},train,{s}\n" for s in range(9)) + "8,test,5\n",
    "lr,epoch,x\n1,12,5\n2,30,6\n3,41,7\n4,50,8\n5,35,9\n",
    "model,epoch,x\n" + "".join(f"{m},{s},{s}\n" for m, first in (("a", 0), ("b", 5)) for s in range(first, 10)),
    "tag,step,x\n" + "".join(f"train,{s},{s}\n" for s in range(11)) + "val,5,1\nval,10,2\n",
    "T,step,x\n" + "".join(f"{t}.5,{s},{s}\n" for t in (1, 2, 3) for s in range(t, 11)),
    "time,x\n" + "".join(f"{t},{i}\n" for i, t in enumerate([0, 1, 2, 3, 3, 4, 5, 6, 7, 7, 8, 9])),
    "step,n_iter\n" + "".join(f"{s},{s % 7}\n" for s in range(30)),
    "time,x\n" + "".join(f"{s * 7 % 11},{s}\n" for s in range(30))])
def test_other_tables_are_no_restarts(text):
    write("a.csv", text)
    for more in [], ["--restarts", "later"]:
        assert frame("stats", "a.csv", *more, "--stat", "count")["count"][0] == text.count("\n") - 1


def test_parts_are_one_run():
    for run, scale in ("a", 1), ("b", 10):
        for part, steps in ("md", range(0, 50)), ("md.2", range(40, 90)), ("md.10", range(89, 100)):
            wrong = {"md": 40, "md.2": 89}.get(part, 100)
            rows = "".join(f"{s},{s * scale if s < wrong else -1}\n" for s in steps)
            write(f"{run}/{part}.csv", "step,x\n" + rows)
    assert frame("cat", "a/*.csv", "--parts", warns="11 rows")["x"].tolist() == list(range(100))
    assert "--from-path" in refused("stats", "*/*.csv", "--parts")
    asked = ["*/*.csv", "--parts", "--from-path", "{run}/"]
    found = frame("stats", *asked, "--by", "run", "--burn-in", 10, "--stat", "mean,count", warns="each of 2 runs")
    assert found[["x/mean", "x/count"]].to_numpy().tolist() == [[54.5, 90], [545, 90]]
    assert frame("cat", *asked, "--per-run", "top=max(x)", warns="22 rows")["top"].tolist() == [99, 990]
    assert frame("tail", *asked, "-n", 1, warns="")["x"].tolist() == [990]
    datafs("plot", *asked, "--mean", "-o", "drawn.csv", warns="22 rows")
    assert pd.read_csv("drawn.csv")["mean"].tolist() == [5.5 * step for step in range(100)]


def counts(*words, **options):
    return frame("stats", *words, "--columns", "x", "--stat", "count,mean", **options).iloc[:, -2:].values.tolist()


def in_blocks(steps):
    return "".join(f"{split},{s},{s}\n" for split in ("train", "val") for s in steps)


def test_series_that_come_in_blocks_lose_only_their_own_repeats():
    write("p1.csv", "split,step,x\n" + in_blocks(range(10)))
    write("p2.csv", "split,step,x\n" + in_blocks(range(5, 15)))
    write("a.csv", "split,step,x\n" + in_blocks(range(10)) + in_blocks(range(5, 15)))
    for by, expected in ([], [[30, 7]]), (["--by", "split"], [[15, 7], [15, 7]]):
        assert "so 10 of its rows" in refused("stats", "a.csv", *by)
        assert counts("a.csv", *by, "--restarts", "later", warns="10 rows") == expected
        assert counts("p?.csv", *by, "--parts", warns="10 rows") == expected
    assert set(frame("cat", "p?.csv", "--parts", warns="10 rows")["source"]) == {"p1.csv and 1 more"}


@pytest.mark.parametrize("name, last", [("host", 15), ("lr", 10)])
def test_a_setting_that_a_restart_may_have_changed_is_named(name, last):
    steps = [(1, s) for s in range(10)] + [(2, s) for s in range(5, last)]
    write("a.csv", f"{name},step,x\n" + "".join(f"{value},{s},{s}\n" for value, s in steps))
    assert f"--runs {name}" in refused("stats", "a.csv")
    assert counts("a.csv", "--runs", name)[0][0] == len(steps)
    assert counts("a.csv", "--restarts", "later", warns="5 rows")[0][0] == last
    assert [count for count, _ in counts("a.csv", "--by", name, "--restarts", "later")] == [10, last - 5]


def test_a_schedule_hides_no_restart():
    write("a.csv", "rate,step,x\n" + "".join(f"{1 if i < 10 else 2 + s // 8},{s},{s}\n"
                                             for i, s in enumerate([*range(10), *range(5, 10)])))
    assert "so 5 of its rows" in refused("stats", "a.csv")


RESUMED = [*range(10), *range(5, 15)]


@pytest.mark.parametrize("name", ["iter", "_step", "trainer/global_step", "total_timesteps", "episode", "Time (s)",
                                  "Step Nr."])
def test_a_name_that_suggests_steps_refuses_but_drops_nothing(name):
    write("a.csv", f"{name},x\n" + "".join(f"{s},{s}\n" for s in RESUMED))
    for more in [], ["--columns", "x"], ["--by", name], ["--restarts", "later"]:
        assert f"--index '{name}' --restarts later" in refused("stats", "a.csv", *more)
    assert counts("a.csv", "--index", name, "--restarts", "later", warns="5 rows") == [[15, 7]]
    write("b.csv", f"model,{name}\n" + "".join(f"{model},{s}\n" for model in "ab" for s in range(9)))
    assert frame("stats", "b.csv")["count"].tolist() == [18]


@pytest.mark.parametrize("text", [
    "step,x\n" + "".join(f"{s},{s}\n" for s in range(10))
    + "step,x,y\n" + "".join(f"{s},{s},1\n" for s in range(5, 15)),
    "".join(f"1\nProperties=species:S:1:pos:R:3 step={s}\nH {s} 0 0\n" for s in RESUMED),
    "".join(f"1\n i = {s:6}, time = {s / 2:8.3f}, E = -17.1\nH {s} 0 0\n" for s in RESUMED)])
def test_the_numbers_of_blocks_and_frames_hide_no_restart(text):
    assert "so 5 of its rows" in refused("stats", write("a.dat", text))
    assert counts("a.dat", "--restarts", "later", warns="5 rows") == [[15, 7]]


def xvg(path, steps):
    write(path, '@ xaxis label "Time (ps)"\n@TYPE xy\n@ s0 legend "x"\n' + "".join(f"{s} {s}\n" for s in steps))


def test_paths_that_overlap_in_a_chain_are_refused():
    for name, steps in ("md", range(11)), ("md.part2", range(10, 21)), ("md.part3", range(16, 31)):
        xvg(f"{name}.xvg", steps)
    message = refused("stats", "md*.xvg")
    assert "--parts" in message and "--runs source" in message
    assert counts("md*.xvg", "--parts", warns="6 rows") == [[31, 15]]
    assert counts("md*.xvg", "--runs", "source")[0][0] == 37 and len(counts("md*.xvg", "--by", "source")) == 3


@pytest.mark.parametrize("firsts", [(0, 0, 0), (0, 2, 3), (0, 50, 100), (0, 0, 30)])
def test_other_paths_are_runs(firsts):
    for run, first in enumerate(firsts):
        xvg(f"{run}.xvg", range(first, first + 50))
    assert counts("*.xvg")[0][0] == 150


def thermo(start, steps):
    return (f"LAMMPS (2 Aug 2023)\n{start}\nPer MPI rank memory allocation\nStep x\n"
            + "".join(f"{s} {s}\n" for s in steps) + "Loop time of 1 on 1 procs\n")


def test_a_restarted_lammps_log_is_one_run():
    first, second = thermo("", range(10)), thermo("read_restart r", range(5, 15))
    write("log.lammps", first + second)
    assert frame("cat", "log.lammps", "--per-run", "end=last(x)", warns="goes back")["end"].tolist() == [14]
    assert counts("log.lammps", "--burn-in", 2, warns="goes back") == [[13, 8]]
    assert frame("cat", write("anew.lammps", first + first), "--per-run", "end=last(x)")["end"].tolist() == [9, 9]
    write("log.1", first + thermo("", range(10, 20)).split("\n", 1)[1])
    write("log.2", thermo("read_restart r", range(15, 25)))
    assert counts("log.[12]", "--parts", warns="5 rows") == [[25, 12]]


def frames(energies):
    return "".join(f"{e}\nProperties=species:S:1:pos:R:3 energy={-e}\n" + f"H {e} 0 0\n" * e for e in energies)


def test_frames_are_counted_on_through_the_parts():
    for part, energies in (1, [1]), (2, [2, 3]), (10, [4, 4]):
        write(f"t.{part}.xyz", frames(energies))
    found = frame("stats", "t.10.xyz", "t.1.xyz", "t.2.xyz", "--parts", "--by", "frame", "--columns", "energy")
    assert found[["frame", "energy/mean"]].values.tolist() == [[1, -1], [2, -2], [3, -3], [4, -4], [5, -4]]


def test_a_frame_s_value_counts_once():
    write("a.xyz", frames([1, 1, 2, 4]))
    for energy in 1, 3:
        write(f"one{energy}.xyz", frames([energy]))
    for words, count in (["a.xyz"], 4), (["a.xyz", "--columns", "energy,x"], 4), (["one?.xyz"], 2):
        found = frame("stats", *words).set_index("name")
        assert found.loc["energy", ["count", "mean"]].tolist() == [count, -2] and found["count"]["x"] == 2 * count
    assert counts("a.xyz", "--calc", "x=2*energy", "--by", "element") == [[4, -4]]
    assert frame("stats", "a.xyz", "--where", "x > 1", "--columns", "energy")["mean"].tolist() == [-3]
    assert frame("cat", "a.xyz", "--per-run", "e=mean(energy)")["e"].tolist() == [-2]
    assert frame("stats", "a.xyz", "--derive", "e=mean(energy)", warns="")["e"].tolist() == [-2]
    assert frame("cat", "a.xyz")["energy"].count() == 8
