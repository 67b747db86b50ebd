"""`datafs trace`, `rank` and `--join`."""
import json

import numpy as np
import pandas as pd
import pytest
from harness import DATA, SOURCE, attempt, datafs, frame, needs_data, read, refused, sh, write

TRACE = SOURCE / "examples/data/trace.json"


@needs_data
def test_the_summary_is_that_of_tritons_script():
    ours = datafs("trace", "generated_ensemble.json", "--with-wait", cwd=DATA / "triton")
    assert "GRPC infer request (avg): 2847.121us" in datafs("trace", DATA / "triton/generated_ensemble.json")
    assert ours.split("Data Flow:")[0] == read(DATA / "triton/generated_ensemble.expected.txt")
    assert "trace count = 1" in datafs("trace", DATA / "triton/docs_timestamps_only.json", warns="no record names the")


def test_each_span_is_averaged_over_the_requests_that_have_it():
    detect = datafs("trace", TRACE).split("Summary for ")[2]
    assert detect.startswith("detect (3): trace count = 2\nHTTP infer request (avg): 3230.0us\n")
    assert "\tOverhead (avg): 55.0us\n\n\tHandler (avg): 2625.0us\n\t\tOverhead (avg): 25.0us\n" in detect


def test_timelines_and_the_data_flow():
    text = datafs("trace", "-t", TRACE)
    assert "detect (3):\n\tid: 2\n\tparent id: 1\n\tREQUEST_START\n\t\t10.0us\n\tQUEUE_START\n\t\t100.0us\n" in text
    assert "\n\t\tdetect (3), request 2\n\t\t\tBACKEND_OUTPUT scores: FP32 (2) [0.75,0.25]\n" in text


def test_requests_and_tensors_are_kept_typed():
    datafs("trace", TRACE, "-o", "t.zip")
    kept = np.load("t.zip")
    assert kept["tensors/1/QUEUE_INPUT/image"].dtype == np.uint8
    assert kept["tensors/1/QUEUE_INPUT/image"].tolist() == [[0, 64], [128, 255]]
    assert kept["tensors/2/BACKEND_OUTPUT/labels"].tolist() == ["cat, asleep", "dog"]
    p99 = frame("stats", "t.zip/requests", "--columns", "handler", "--stat", "p99")["p99"][0]
    assert p99 == pytest.approx(np.percentile([2220, 2175, 3075], 99))
    assert "handler (us)" in datafs("plot", "t.zip/requests")
    assert "--force replaces it" in refused("trace", TRACE, "-o", "t.zip")
    datafs("trace", TRACE, write("other.json", read(TRACE)), "-o", "t.csv")
    assert pd.read_csv("t.csv")["id"].tolist() == [1, 2, 3] * 2


def test_a_grpc_request_starts_when_the_wait_for_it_ends():
    times = {"GRPC_WAITREAD_START": 0, "GRPC_WAITREAD_END": 9000, "REQUEST_START": 9010, "REQUEST_END": 9100,
             "GRPC_SEND_START": 9100, "GRPC_SEND_END": 9120}
    stamps = [{"name": name, "ns": 1000 * time} for name, time in times.items()]
    write("t.json", json.dumps([{"id": 1, "model_name": "m", "timestamps": stamps}]))
    assert "request (avg): 120.0us\n\tSend (avg): 20.0us\n\tOverhead (avg): 10.0us" in datafs("trace", "t.json")
    assert "request (avg): 9120.0us\n\tWait/Read (avg): 9000.0us" in datafs("trace", "t.json", "--with-wait")


def test_raw_tensors_are_read_and_cost_no_timing():
    every_byte = b",".join(bytes([byte]) for byte in range(256))
    tensors = {"digits": (b"1,2,7", 3, "UINT8"), "all": (every_byte, 256, "UINT8"), "signed": (b'\xff,",}', 3, "INT8"),
               "text": (b'\\"a\nb\\",\\"{"c":"d","e":"f"}\\n\\"', 2, "BYTES"), "half": (b"", 2, "FP16"),
               "binary": (b'\\"\xff\\"', 1, "BYTES")}
    records = [b'{"id":1,"activity":"TENSOR_QUEUE_INPUT","tensor":{"name":"%s","data":"%s","shape":"%d","dtype":"%s"}}'
               % (name.encode(), data, count, dtype.encode()) for name, (data, count, dtype) in tensors.items()]
    records.append(b'{"id":1,"model_name":"m","timestamps":[{"name":"REQUEST_START","ns":0},'
                   b'{"name":"REQUEST_END","ns":5000}]}')
    write("t.json", b"[" + b",".join(records) + b"]")
    text = datafs("trace", "t.json", "-o", "t.zip", warns="(?s)'half'.*none of its elements.*'binary'")
    assert "Handler (avg): 5.0us" in text and "digits: UINT8 (3) [49,50,55]" in text
    kept = {name: np.load("t.zip")[f"tensors/1/QUEUE_INPUT/{name}"].tolist() for name in tensors}
    assert (kept["digits"], kept["all"], kept["signed"]) == ([49, 50, 55], list(range(256)), [-1, 34, 125])
    assert kept["text"] == ["a\nb", '{"c":"d","e":"f"}\\n']


def test_an_end_before_its_start_is_reported_and_left_out():
    write("t.json", read(TRACE).replace('"REQUEST_END", "ns": 7004175000', '"REQUEST_END", "ns": 7001099000'))
    result = attempt("trace", "t.json")
    assert result.returncode == 1 and b"request 3: REQUEST_END is 1000 ns before REQUEST_START" in result.stderr
    assert b"\tHandler (avg): 2175.0us" in result.stdout


def test_an_open_file_is_read_as_far_as_it_is_whole():
    whole = read(TRACE)
    for end in range(1, len(whole) - 2, 97):
        lines = [line.rstrip(",") for line in whole[:end].splitlines()[1:]]
        records = [json.loads(line) for line in lines if line.count("{") == line.count("}") > 0]
        write("closed/t.json", json.dumps(records, indent=2))
        write("t.json", whole[:end])
        assert datafs("trace", "t.json", warns="is not closed yet") == datafs("trace", "t.json", cwd="closed", warns="")


@pytest.mark.parametrize("content, message", [
    ("a,b\n1,2\n", "line 1: a trace is a JSON list"), ('[\n{"id": 1},\n{"id": "x"}]', 'line 3: "id" is missing'),
    ('[{"id": 1,}]', "not JSON"), ('[{"id": 1, "model_name": "a"}, {"id": 1, "model_name": "b"}]', "to both 'a' and")])
def test_what_is_no_trace_is_refused(content, message):
    assert message in refused("trace", write("t.json", content))


@needs_data
def test_model_analyzers_own_order_and_its_gpu_rows():
    path, gpus = (DATA / f"model-analyzer/single-model-{part}.csv" for part in ("inference", "gpu"))
    sweep = pd.read_csv(path)
    sweep.sample(frac=1, random_state=1).to_csv("mixed.csv", index=False)
    ranked = frame("rank", "mixed.csv", "--max", "Throughput (infer/sec)")
    assert ranked.iloc[0, :9].tolist() == sweep.iloc[0].tolist()
    assert ranked["Throughput (infer/sec)"].is_monotonic_decreasing
    assert frame("cat", path, "--join", gpus).equals(sweep.merge(pd.read_csv(gpus), how="left"))


def test_the_example_ranks_as_pandas_does():
    sweep, gpus = (SOURCE / f"examples/data/{name}.csv" for name in ("sweep", "gpus"))
    assert "several of its rows have Model = detect" in refused("cat", sweep, "--join", gpus)
    ranked = sh(f"{SOURCE}/examples/serving.sh out").splitlines()[-3:]
    keys = ["Model Config Path", "Concurrency"]
    rows = pd.read_csv(sweep).merge(pd.read_csv(gpus).groupby(keys)["GPU Memory Usage (MB)"].max().reset_index())
    speed, delay, memory = (rows.iloc[:, i] for i in (-3, -2, -1))
    best = (speed ** 2 / delay)[(delay <= 60) & (speed >= 200) & (memory <= 3000)].nlargest(3).index
    assert [line.split("\t")[:2] for line in ranked] == rows.loc[best, keys].astype(str).values.tolist()
    assert "latency budget" in read("out/throughput.svg") and "Server Queue" in read("out/breakdown.svg")
