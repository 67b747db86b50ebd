"""TensorBoard's event files."""
import glob
import struct

import numpy as np
import pytest
from harness import datafs, frame, needs, refused, sh, snippets, write

pytestmark = needs("TENSORBOARD")


def varint(n):
    n &= 2 ** 64 - 1
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def checked(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", (crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF)


def event(step, what, clock=1000.5):
    content = b"\x09" + struct.pack("<d", clock + step) + field(2, step) + what
    return checked(struct.pack("<Q", len(content))) + checked(content)


def value(step, tag, what, **when):
    return event(step, field(5, field(1, field(1, tag.encode()) + what)), **when)


def scalar(step, tag, x, **when):
    return value(step, tag, b"\x15" + struct.pack("<f", x), **when)


def hparams(**settings):
    def encoded(x):
        if isinstance(x, float):
            return b"\x11" + struct.pack("<d", x)
        return field(3, x.encode()) if isinstance(x, str) else field(4, x)
    start = b"".join(field(1, field(1, name.encode()) + field(2, encoded(x))) for name, x in settings.items())
    plugin = field(1, b"hparams") + field(2, field(3, start))
    return value(0, "_hparams_/session_start_info", field(9, field(1, plugin)))


def tensor(step, tag, dtype, what, plugin=b"scalars"):
    return value(step, tag, field(8, field(1, dtype) + what) + field(9, field(1, field(1, plugin))))


def events(folder, *records, time=1):
    version = event(0, field(3, b"brain.Event:2"))
    return write(f"{folder}/events.out.tfevents.{time}.host.7.0", version + b"".join(records))


def columns(path, warns=None):
    return frame("cat", path, warns=warns).drop(columns="wall_time").fillna(-1).to_dict("list")


def test_a_run_is_one_table_by_step():
    path = events("run", scalar(1, "train/loss", 0.5), scalar(2, "val", 7), scalar(2, "train/loss", 0.25),
                  scalar(0, "train/lr", 1), scalar(2, "val", 8), scalar(1, "step", 3))
    expected = {"step": [0, 1, 2, 2], "train/loss": [-1, 0.5, 0.25, -1], "train/lr": [1, -1, -1, -1],
                "val": [-1, -1, 7, 8], "_step": [-1, 3, -1, -1]}
    assert columns("run") == columns(path) == expected
    assert frame("cat", "run")["wall_time"].tolist() == [1000.5, 1001.5, 1002.5, 1002.5]
    assert datafs("ls", "run").split() == [path.name]
    assert "index by declaration: step;" in datafs("check", path)


def test_scalars_that_are_tensors():
    events("run", tensor(1, "a", 1, field(4, struct.pack("<f", 0.5))),
           tensor(1, "b", 2, field(6, struct.pack("<d", 0.1))),
           tensor(1, "c", 9, field(10, varint(-3))), tensor(1, "d", 19, field(13, varint(0xC100))),
           tensor(1, "e", 3, field(4, struct.pack("<i", -2))),
           tensor(1, "pair", 1, field(2, field(2, field(1, 2))) + field(4, bytes(8))),
           tensor(1, "_hparams_/x", 1, field(5, bytes(4)), b"hparams"), value(1, "picture", field(4, b"")))
    assert columns("run", warns="left out: '_hparams_/x', 'pair', 'picture'") == {
        "step": [1], "a": [0.5], "b": [0.1], "c": [-3], "d": [-2.5], "e": [-2]}


def test_a_restart_replaces_the_steps_that_it_does_again():
    events("run", *(scalar(step, "x", step) for step in range(5)), scalar(4, "y", 1), time=9)
    events("run", scalar(2, "x", 20), scalar(3, "x", 30), time=10)
    assert columns("run", warns="goes back to step 2.*left out: 3") == {
        "step": [0, 1, 2, 3, 4], "x": [0, 1, 20, 30, -1], "y": [-1, -1, -1, -1, 1]}
    events("run", event(1, field(7, field(1, 1))), scalar(1, "x", 5), time=11)
    assert columns("run", warns="goes back to step 1") == {"step": [0, 1], "x": [0, 5], "y": [-1, -1]}


def test_a_restart_within_one_file():
    events("run", *(scalar(step, "x", x) for step, x in [(1, 1), (5, 100), (9, 100), (2, 2), (3, 3)]))
    assert columns("run", warns="goes back to step 2.*left out: 2") == {"step": [1, 2, 3], "x": [1, 2, 3]}


def test_workers_that_take_turns_are_no_restart():
    for worker in 0, 1:
        events("run", *(scalar(step, "x", step) for step in range(worker, 8, 2)), time=worker)
    assert columns("run") == {"step": list(range(8)), "x": list(range(8))}
    for worker in 0, 1:
        events("run", *(scalar(step, "x", 10 * step, clock=2000) for step in (3 + worker, 5 + worker)), time=5 + worker)
    assert columns("run", warns="goes back to step 3.*left out: 5")["x"] == [0, 1, 2, 30, 40, 50, 60]


def test_workers_that_log_the_same_steps_each_have_a_row():
    for worker in 0, 1:
        events("run", *(scalar(step, "x", worker, clock=1000 + worker / 4) for step in range(2)), time=worker)
    assert columns("run") == {"step": [0, 0, 1, 1], "x": [0, 1, 0, 1]}


@pytest.mark.parametrize("folder", ["170000005{}.25", "named{}"])
def test_hparams_are_parameters_and_their_results_one_column(folder):
    for seed in range(3):
        events(f"logs/seed{seed}", scalar(0, "loss", 9), scalar(1, "loss", seed))
    for seed in 1, 2:
        events(f"logs/seed{seed}/{folder.format(seed)}", hparams(lr=seed / 10, opt="adam", amp=True),
               scalar(0, "hparam/acc", seed / 4), scalar(0, "loss", 7))
    assert columns("logs/seed1") == {"step": [0, 1], "loss": [9, 1], "hparam/acc": [0.25, -1], "hparam/loss": [7, -1]}
    assert frame("runs", "logs").fillna(-1)[["lr", "opt", "amp", "hparam/acc"]].values.tolist() == [
        [-1, -1, -1, -1], [0.1, "adam", True, 0.25], [0.2, "adam", True, 0.5]]
    found = frame("stats", "logs/seed[12]", "--with", "hparams", "--by", "lr", "--per-run", "end=last(loss)")
    assert found[["lr", "end/mean"]].values.tolist() == [[0.1, 1], [0.2, 2]]


def test_folders_whose_hparams_differ_are_other_runs():
    events("sweep")
    for i in 1, 2:
        events(f"sweep/170000005{i}.25", hparams(lr=i / 10), scalar(0, "acc", i))
    assert columns("sweep") == {"step": [0], "1700000051.25/acc": [1], "1700000052.25/acc": [2]}
    assert frame("runs", "sweep")[["lr", "acc"]].values.tolist() == [[0.1, 1], [0.2, 2]]


def test_folders_below_a_run_name_its_columns():
    events("run/train", scalar(1, "loss", 1))
    events("run/validation", scalar(1, "loss", 2))
    write("run/hparams.yaml", "lr: 1\n")
    assert columns("run") == {"step": [1], "train/loss": [1], "validation/loss": [2]}
    write("run/train/metrics.csv", "x\n1\n")
    datafs("stats", "run/train", warns="it has other data, so files such as events.out")


def test_the_mean_across_runs():
    for seed in 1, 2, 3:
        events(f"logs/seed{seed}", *(scalar(step, "loss", seed * step) for step in range(1 + seed)))
    datafs("cp", "logs", "logs.zip")
    found = frame("stats", "logs/seed*", "--by", "step")
    assert found.equals(frame("stats", "logs.zip/seed*", "--by", "step"))
    assert found["loss/mean"].tolist() == [0, 2, 5, 9] and found["loss/count"].tolist() == [3, 3, 2, 1]


def test_the_manual_s_commands():
    for seed in 1, 2:
        events(f"logs/seed{seed}", *(scalar(step, "train/loss", seed) for step in range(3)))
    assert "1.5" in sh(snippets("docs/folders.md", "sh")[1])


def test_a_file_that_is_being_written_or_damaged():
    last = scalar(2, "x", 2)
    for length in 1, 12, len(last) - 1:
        events("run", scalar(1, "x", 1), last[:length])
        assert columns("run", warns="last record is cut short")["x"] == [1]
    events("run", scalar(1, "x", 1), last[:-5] + b"?" + last[-4:], scalar(3, "x", 3))
    assert columns("run", warns="wrong checksum are left out: 1")["x"] == [1, 3]
    events("run", scalar(1, "x", 1), b"?" + last[1:])
    assert columns("run", warns=f"its last {len(last)} bytes")["x"] == [1]
    assert "not one of TensorBoard's event files" in refused("cat", write("x.tfevents", "step,loss\n1,0.5\n"))


@pytest.mark.slow
def test_it_reads_what_tensorboard_reads():
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.summary import Writer
    from tensorboard.util.tensor_util import make_ndarray
    from tensorboardX import SummaryWriter
    for folder, writer in ("new", Writer("new")), ("old", SummaryWriter("old")):
        for step, x in enumerate(np.random.default_rng(1).normal(size=500)):
            writer.add_scalar(f"a/t{step % 3}", x, step // 2)
        writer.close()
        theirs = EventAccumulator(glob.glob(f"{folder}/*")[0], size_guidance={"tensors": 0}).Reload()
        ours = frame("cat", folder)
        for tag in "a/t0", "a/t1", "a/t2":
            assert [(point.step, make_ndarray(point.tensor_proto)) for point in theirs.Tensors(tag)] == [
                (step, np.float32(x)) for step, x in ours[["step", tag]].dropna().values]


def test_nan_has_failed_and_a_step_without_the_tag_is_a_gap():
    events("run", scalar(0, "a", 1), scalar(0, "b", 1), scalar(1, "a", float("nan")))
    assert '"a": "NaN", "b": null' in datafs("cat", "run", "--format", "json")
