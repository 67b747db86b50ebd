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


def event(step, what):
    content = b"\x09" + struct.pack("<d", 1000.5 + step) + field(2, step) + what
    return checked(struct.pack("<Q", len(content))) + checked(content)


def value(step, tag, what):
    return event(step, field(5, field(1, field(1, tag.encode()) + what)))


def scalar(step, tag, x):
    return value(step, tag, b"\x15" + struct.pack("<f", x))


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
    assert "1.5" in sh(snippets("docs/formats.md", "sh")[0])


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
