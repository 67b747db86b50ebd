"""Times each command on a wide, a long and a many-file input, and on ten times as much.

    commands.py PROGRAM [WORD...]

With words, it runs only the lines that have them all. Time should grow about ten times, and memory at most that.
What follows => is done meanwhile: a script for a mount, and requests for a page. @FILE stands for its words.
"""
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np

TOO_STEEP = 20
NOTICEABLE_SECONDS = 0.5
PATIENCE_SECONDS = 30

ON_TABLES = """
cat {0}
cat {0} --format json
cat {0} --where 'x > 0' --sort y
cat {0} --calc 'z=x-mean(y)' --columns 'z,*'
head {0}
tail {0}
stats {0}
stats {0} --by key --stat mean,max
stats {0} --by key --stat median,mcse --burn-in 2
stats {0} --by key --over seed --derive 'd=var(x)'
stats {0} --by step --carry --runs seed
stats {0} --where 'x > 0' --flatten
stats {0} --over seed --stat mean,sem,rhat
stats {0} --burn-in auto --columns '[xv]*'
stats {0} --join keys.csv --on key
corr {0} --columns x,y --method spearman
rank {0} --max x --min y
plot {0} -o out/plot.svg
plot {0} -x step --over seed -o out/plot.csv
plot {0} --columns y -x x --by key --mean -o out/plot.svg
cp {0} out/table.csv --where 'x > 0'
"""
ON_TREES = """
ls -lR {0}
tree {0}
find {0} --name 'x*'
check {0}
diff {0} {0}
cp {0} out/copy.zip
cp {0} out/folder
cp {0} out/copy.h5
merge {0} {0} out/merged.zip
mount {0} out --foreground => ls -lR out && find out -type f -exec cat {{}} +
browse {0} => list?path= node?path=
"""
ON_ARCHIVES = """
set out/own.zip/new 1
meta out/own.zip note=1
mkdir out/own.zip/new
mv out/own.zip/x out/own.zip/new
rm 'out/own.zip/*'
cat {0} --join {0} --on seed,step
cat {0} --join {0}
mount {0} out --foreground => cat out/.tsv out/.zip
browse {0} => rows?path= rows?path=&view=summary plot?path= download?path=&form=.csv
"""
ON_FLOAT_KEYS = """
stats {0} --join shuffled.npz --on key
stats {0} --join narrow.npz --on key
"""
ON_CALCULATIONS = """
cat one.zip @{0}
stats one.zip --by key @{0}
stats one.zip --where 'x > 0' @{0}
"""
ON_PARAMETERS = """
cat one.zip --with {0}
stats one.zip one.csv --with {0} --over source
"""
ON_RUNS = """
status 'runs/*.zip'
runs runs
tail --each 'runs/*.zip'
stats 'runs/*.zip' --from-path 'run{{n}}.zip' --by n
merge 'runs/*.zip' out/merged.zip
browse runs => runs?path=&view=runs plot?path=&view=runs rows?path=*.zip plot?path=*.zip&mean
"""
ON_TRACES = """
trace {0} --timeline
trace {0} -o out/trace.zip
"""
ON_SCRIPTS = """
shell --script {0}
"""


def write_table(program, path, columns, rows):
    random = np.random.default_rng(columns + rows)
    names = ["key", "seed", "step", "x", "y"] + [f"v{i}" for i in range(columns - 5)]
    numbers = random.normal(size=(rows, columns))
    numbers[:, 0] = np.arange(rows) % 2
    numbers[:, 1] = np.arange(rows) * 4 // rows
    numbers[:, 2] = np.arange(rows) % (rows // 4)
    np.savetxt(f"{path}.csv", numbers, fmt="%.9g", delimiter=",", header=",".join(names), comments="")
    subprocess.run([program, "cp", f"{path}.csv", f"{path}.zip"], check=True)


def write_trace(path, requests):
    stages = "REQUEST_START QUEUE_START COMPUTE_START COMPUTE_INPUT_END COMPUTE_OUTPUT_START COMPUTE_END REQUEST_END"
    records = []
    for request in range(1, requests + 1):
        times = [{"name": name, "ns": 10000 * request + 100 * i} for i, name in enumerate(stages.split())]
        records += [{"id": request, "model_name": f"model{request % 8}", "model_version": 1},
                    {"id": request, "timestamps": times}]
    with open(path, "w") as trace:
        json.dump(records, trace)


def write_inputs(program, scale):
    write_table(program, "wide", 3000 * scale, 16)
    write_table(program, "long", 5, 200000 * scale)
    write_table(program, "one", 6, 64)
    os.mkdir("runs")
    for run in range(400 * scale):
        os.link("one.zip", f"runs/run{run}.zip")
    with open("params.json", "w") as parameters:
        json.dump({f"p{i}": f"text{i}" for i in range(4000 * scale)}, parameters)
    with open("keys.csv", "w") as keys:
        keys.write("key,weight\n0,1\n1,2\n")
    distinct = np.unique(np.random.default_rng(scale).normal(size=200000 * scale).astype(np.float32))
    shuffled = np.random.default_rng(0).permutation(distinct)
    np.savez("floats.npz", key=distinct.astype(float), x=distinct)
    np.savez("shuffled.npz", key=shuffled.astype(float), y=shuffled)
    np.savez("narrow.npz", key=shuffled, y=shuffled)
    with open("calculations", "w") as calculations:
        for i in range(500 * scale):
            calculations.write(f"--calc a{i}=x+{i} --calc b{i}=a{i}-mean(y) --calc c{i}=step+{i}\n")
    write_trace("trace.json", 3000 * scale)
    with open("script", "w") as script:
        script.write("cd one.zip\nls\nstats .\ncd ..\n" * 200 * scale)


def lines():
    tables = ["wide.zip", "wide.csv", "wide.zip wide.csv", "long.zip", "long.csv", "'runs/*.zip'"]
    for text, inputs in [(ON_TABLES, tables), (ON_TREES, ["wide.zip", "long.zip", "runs"]),
                         (ON_ARCHIVES, ["wide.zip", "long.zip"]), (ON_PARAMETERS, ["params.json"]),
                         (ON_FLOAT_KEYS, ["floats.npz"]), (ON_CALCULATIONS, ["calculations"]),
                         (ON_RUNS, ["runs"]), (ON_TRACES, ["trace.json"]), (ON_SCRIPTS, ["script"])]:
        yield from ((path, line.format(path)) for path in inputs for line in text.strip().splitlines())


def run_patiently(*command):
    return subprocess.run(["time", "-f", "%M", "-o", "peak", "timeout", str(PATIENCE_SECONDS), *command],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode


def use_mount(server, script):
    while server.poll() is None and not os.path.ismount("out"):
        time.sleep(0.002)
    return run_patiently("sh", "-c", script)


def use_page(server, requests):
    address = server.stdout.readline().strip()
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        for request in requests.split():
            without_proxy.open(address + request, timeout=PATIENCE_SECONDS).read()
    except OSError:
        return 1
    return 0


def run(program, line):
    """The exit status, and KiB at the peak."""
    command, _, meanwhile = line.partition(" => ")
    words = shlex.split(re.sub(r"@(\w+)", lambda name: Path(name[1]).read_text(), command))
    if not meanwhile:
        status = run_patiently(program, *words)
        with open("peak") as peak:
            return status, int(peak.read().split()[-1])
    with subprocess.Popen([program, *words], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            status = {"mount": use_mount, "browse": use_page}[words[0]](server, meanwhile)
            with open(f"/proc/{server.pid}/status") as facts:
                return status, int(re.search(r"VmHWM:\s+(\d+)", facts.read())[1])
        finally:
            server.terminate()


def measure(program, folder, path, line):
    """Seconds, MiB at the peak, and the exit status."""
    os.chdir(folder)
    own = f" && cp {path} out/own.zip" if "own.zip" in line else ""
    subprocess.run(f"rm -rf out && mkdir out{own}", shell=True, check=True)
    start = time.monotonic()
    status, peak = run(program, line)
    return time.monotonic() - start, peak / 1024, status


def main(program, *words):
    is_well = True
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for folder, scale in (small, 1), (large, 10):
            os.chdir(folder)
            write_inputs(program, scale)
        print("| input | command | ms | MiB | ms at 10× | MiB at 10× | |\n" + "| --- " * 7 + "|")
        for path, line in lines():
            if not all(word in f"{path} {line}" for word in words):
                continue
            (seconds, peak, status), (later, later_peak, later_status) = (
                measure(program, folder, path, line) for folder in (small, large))
            is_steep = later > max(NOTICEABLE_SECONDS, TOO_STEEP * seconds) or later_peak > TOO_STEEP * peak
            remark = "too steep" if is_steep else "failed" if status or later_status else ""
            is_well = is_well and not remark
            print(f"| {path} | `{line}` | {1000 * seconds:.0f} | {peak:.0f} | {1000 * later:.0f} | {later_peak:.0f} | "
                  f"{remark} |", flush=True)
    return 0 if is_well else 1


if __name__ == "__main__":
    sys.exit(main(os.path.abspath(sys.argv[1]), *sys.argv[2:]))
