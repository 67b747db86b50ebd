"""A mean at any level is that of the lowest rows below it, and `err` says how sure it is."""
import numpy as np
import pytest
from harness import python_package
from series import autoregressive

datafs = python_package()
LEVELS = ["top", "middle", "block", "step"]


def test_a_short_last_block_weighs_less():
    store = datafs.Store()
    log = datafs.Log(store, "run/block/step")
    for step in range(101):
        log.end("step", x=float(step))
        if step % 100 == 99:
            log.end("block")
    log.end("run")
    assert store["run/x/mean"].tolist() == [50]
    assert store["run/x/count"].tolist() == [2] and store["run/x/sd"][0] == pytest.approx(np.std([49.5, 100], ddof=1))
    assert list(store["block/x"]) == ["mean", "sd", "sem", "count", "err"]


def ragged_rows(cell, dtype, is_weighted):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(300, *cell)) + (1j * rng.normal(size=(300, *cell)) if dtype is complex else 0)
    x = np.ma.masked_array(x, rng.random(x.shape) < 0.4)
    ends = rng.choice(LEVELS[1:], 300, p=[0.03, 0.2, 0.77])
    return x, rng.exponential(size=300) if is_weighted else np.ones(300), ends


@pytest.mark.parametrize("options", [{}, {"reducers": "mean,max"}, {"keep_open_only": LEVELS[1:]}])
@pytest.mark.parametrize("cell,dtype", [((), float), ((2,), float), ((), complex)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_four_ragged_levels_with_restarts(options, cell, dtype, is_weighted):
    x, dt, ends = ragged_rows(cell, dtype, is_weighted)
    store = datafs.Store()
    log = datafs.Log(store, LEVELS, **options)
    log.stat("x", dtype, cell=cell)
    log.stat("dt", is_weight=is_weighted)
    for row, level in enumerate(ends):
        if row % 70 == 69:
            store = datafs.Store(store)
            log = datafs.Log(store, LEVELS, **options)
        if row % 50 == 49 and "keep_open_only" not in options:
            step = log.step()
            log.end("top", {})
            log.rewind(step)
        log.end("step", x=x[row], dt=dt[row])
        if level != "step":
            log.end(level)
    log.end("middle")
    expected = np.ma.average(x, axis=0, weights=dt)
    if cell == () and dtype is float:
        assert log.stat("x").so_far("top", "mean") == pytest.approx(expected)
    log.end("top")
    np.testing.assert_allclose(store["top/x/mean"][0], expected)


def weighted_log(dt):
    store = datafs.Store()
    log = datafs.Log(store, "run/block/step")
    log.stat("Q", reducers={"block": "mean,sd,median,max,sum,count,mode"})
    log.stat("dt", is_weight=True)
    for q, weight in zip([1, 2, 6], dt):
        log.end("step", Q=q, dt=weight)
    log.end("run")
    return store


def test_a_weight_weighs_the_other_stats_and_adds_up():
    store = weighted_log([1, 1, 6])
    block = {name: store[f"block/Q/{name}"][0] for name in store["block/Q"] if not name.startswith("datafs.")}
    assert block == pytest.approx(dict(mean=39 / 8, sd=np.cov([1, 2, 6], aweights=[1, 1, 6]) ** 0.5,
                                       median=block["median"], max=6, sum=9, count=3, mode=1))
    assert block["median"] > 2 and store["run/dt/sum"].tolist() == [8]
    assert [store.meta(path) for path in ("step/dt", "block/dt/sum")] == [{"datafs.role": "weight"}] * 2
    assert weighted_log([0, 1, 1])["run/Q/mean"].tolist() == [4]


@pytest.mark.parametrize("bad", [None, -1, float("nan")])
def test_a_bad_weight_fails_the_means(bad):
    store = weighted_log([1, bad, 1])
    assert np.isnan(store["block/Q/mean"][0]) and np.isnan(store["run/Q/mean"][0]) and store["block/Q/max"][0] == 6


def test_a_level_has_one_real_weight():
    log = datafs.Log(datafs.Store(), "block/step")
    log.stat("dt", is_weight=True)
    log.stat("dt", is_weight=True)
    log.stat("mass", int, level="block", is_weight=True)
    with pytest.raises(Exception, match="has the weight 'dt' already"):
        log.stat("other", is_weight=True)
    with pytest.raises(Exception, match="one real number"):
        log.stat("other", cell=[2], is_weight=True)


def test_err_is_the_larger_of_the_spread_and_the_lower_errors():
    for offset in 0, 10:
        store = datafs.Store()
        log = datafs.Log(store, "study/seed/step")
        for seed, rows in enumerate([400, 100]):
            x = autoregressive(0.5, rows, seed=seed)
            log.end_rows({"x": x - x.mean() + seed * offset})
            log.end("seed")
        log.end("study")
        share = np.array([0.8, 0.2])
        own = np.linalg.norm(share * store["seed/x/err"])
        assert store["study/x/err"][0] == pytest.approx(own) if offset == 0 else store["study/x/err"][0] > 3


@pytest.mark.parametrize("rho", [0, 0.5, 0.9, 0.99])
@pytest.mark.parametrize("runs,blocks", [(1, 1), (1, 2), (1, 4), (1, 512), (2, 1), (4, 1), (10, 1), (4, 8)])
def test_err_holds_the_truth_in_95_of_100_trials(rho, runs, blocks):
    """Each element of the cell is one trial."""
    trials, rows = 600, (16384 if rho > 0.9 else 4096)
    levels = ["study"] + ["seed"] * (runs > 1) + ["block"] * (blocks > 1) + ["step"]
    log = datafs.Log(datafs.Store(), levels, keep_open_only="step")
    for seed in range(runs):
        for block in np.split(autoregressive(rho, rows, trials, seed), blocks):
            log.end_rows({"x": block})
            if blocks > 1:
                log.end("block")
        if runs > 1:
            log.end("seed")
    log.end("study")
    covered = np.mean(np.abs(log.latest("study", "x/mean")) < 1.96 * log.latest("study", "x/err"))
    # Each level takes the larger of two errors, so runs of blocks are a little on the safe side.
    assert 0.93 <= covered <= (0.99 if runs > 1 and blocks > 1 else 0.98)
