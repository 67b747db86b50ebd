"""What `datafs browse` answers, and what it refuses."""
import http.client
import io
import json
import os
import urllib.parse

import numpy as np
import pytest
from harness import datafs, files_in, read, refused, wait_until, write


def request(address, page="", method="GET", headers=(), **options):
    url = urllib.parse.urlsplit(address)
    connection = http.client.HTTPConnection(url.hostname, url.port, timeout=60)
    connection.request(method, f"{url.path}{page}?{urllib.parse.urlencode(options, True)}", headers=dict(headers))
    response = connection.getresponse()
    return response.status, response.read()


def answer(address, page, **options):
    status, body = request(address, page, **options)
    assert status == 200, body
    return json.loads(body)


def test_it_needs_the_token_and_a_local_name_and_only_reads(browse, sample):
    before = files_in(".")
    address = browse(sample)
    port = urllib.parse.urlsplit(address).port
    assert address != browse(sample) and len(address.split("/")[3]) == 32
    listening = [line.split()[1] for line in read("/proc/net/tcp").splitlines() if line.split()[3] == "0A"]
    assert [one for one in listening if one.endswith(f":{port:04X}")] == [f"0100007F:{port:04X}"]
    assert request(address)[0] == request(address, headers={"Host": "localhost:1"})[0] == 200
    for wrong in address[:-33], address[:-2] + "x/", address[:-2] + "/":
        assert request(wrong)[0] == request(wrong, "list")[0] == 403
    for host in "elsewhere.example", f"localhost.example:{port}", "":
        assert request(address, "list", headers={"Host": host})[0] == 403
    assert {request(address, "list", method)[0] for method in ("POST", "PUT", "DELETE")} == {405}
    assert "already in use" in refused("browse", sample, "--port", port)
    assert "no such file" in refused("browse", "absent.zip")
    assert files_in(".") == before


@pytest.mark.parametrize("path", ["../secret.csv", "sub/../../secret.csv", "link.csv", "link", "up/secret.csv", "up",
                                  "{top}/secret.csv", "../*.csv", "pipe.csv", "", "sub"])
def test_nothing_outside_is_served(browse, path):
    write("secret.csv", "treasure\n1\n")
    write("inside/sub/t.csv", "a\n1\n")
    for link, target in ("link.csv", "../secret.csv"), ("up", ".."), ("sub/deep.csv", "../../secret.csv"):
        os.symlink(target, f"inside/{link}")
    os.mkfifo("inside/pipe.csv")
    address = browse("inside")
    assert answer(address, "rows", path="sub/t.csv")["cells"] == [["1"]]
    for page in "list", "node", "rows", "plot", "peers", "download":
        status, body = request(address, page, path=path.format(top=os.getcwd()), form=".zip")
        assert b"treasure" not in body
        assert status == (200 if path in ("", "sub") else 400) or page == "peers"


def test_a_part_of_an_archive_hides_the_rest(browse, sample):
    address = browse("run.zip/log")
    assert [entry["name"] for entry in answer(address, "list")["entries"]] == datafs("ls", "run.zip/log").split()
    assert request(address, "rows", path="../params")[0] == request(address, "rows", path="/params")[0] == 400


def test_globs_and_parameters_do_not_lead_out(browse, sample):
    write("secret.json", '{"treasure": 1}')
    write("inside/1.csv", "a\n1\n")
    part, folder = browse("run.zip/log"), browse("inside")
    for address, options in [(part, {"path": "{..,x}/params"}), (part, {"path": "trial", "with": "params"}),
                             (folder, {"path": "{.,x}{.,y}/secret.json"}),
                             (folder, {"path": "1.csv", "with": "../secret"})]:
        assert request(address, "rows", **options)[0] == 400
    assert request(folder, "runs", view="runs", table="../../secret.json")[0] == 400
    assert b"it is not in" in request(folder, "rows", path="1.csv", **{"with": "secret"})[1]
    assert answer(folder, "rows", path="1.csv", join="secret.json")["cells"] == [["1"]]


def test_downloads_are_the_view(browse):
    write("t.csv", "n,x\n1,0.5\n9007199254740993,2.5\n3,1.5")
    os.utime("t.csv", (0, 0))
    address = browse(".")
    view = {"path": "t.csv", "where": "x > 1", "sort": "-x"}
    assert answer(address, "rows", **view)["cells"] == [["9007199254740993", "2.5"], ["3", "1.5"]]
    assert request(address, "download", form=".csv", **view)[1] == b"n,x\n9007199254740993,2.5\n3,1.5\n"
    assert np.load(io.BytesIO(request(address, "download", form=".zip", **view)[1]))["x"].tolist() == [2.5, 1.5]
    assert np.load(io.BytesIO(request(address, "download", form=".npy", path="t.csv/x")[1])).size == 3
    datafs("plot", "t.csv", "-o", "t.svg")
    assert request(address, "download", form=".svg", path="t.csv")[1].decode() == read("t.svg")


def test_a_file_may_grow_or_be_overwritten(browse):
    write("t.csv", "x\n1\n2")
    np.savez("a.npz", x=np.arange(100_000))
    address = browse(".")
    wait_until(lambda: answer(address, "rows", path="t.csv")["cells"] == [["1"], ["2"]])
    assert answer(address, "rows", path="a.npz")["total"] == 100_000
    write("a.npz", "")
    assert request(address, "rows", path="a.npz", sort="x")[0] == 400
    np.savez("a.npz", x=[7])
    assert answer(address, "rows", path="a.npz")["cells"] == [["7"]]


def test_listings_nodes_and_peers(browse, sample):
    datafs("cp", "run.zip", "other.zip")
    address = browse(".")
    entries = answer(address, "list", path="run.zip")["entries"]
    assert {entry["name"]: entry["kind"] for entry in entries}.items() >= {("log", "directory"), ("notes.md", "file")}
    node = answer(address, "node", path="run.zip/params/lrate")
    assert (node["type"], node["shape"], node["meta"][0]) == ("float32", [], ["unit", "1/s"])
    assert answer(address, "peers", path="run.zip/log") == ["other.zip/log", "run.zip/log"]
    assert request(address, "download", path="run.zip/notes.md")[1] == b"# Notes\n"
    groups = answer(address, "rows", path="run.zip/log/trial", by="epoch", stat="max", columns="hits", first=1, count=1)
    assert (groups["total"], groups["cells"]) == (3, [["1", "3"]])
