"""Archives that other tools have written, changed or cut."""
import io
import os
import zipfile

import numpy as np
import pytest
from harness import datafs, files_in, refused, sh, write


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def replace_member(name, content, method=zipfile.ZIP_STORED):
    """Copies run.zip to edited.zip as Python's zipfile does, which keeps each member's time."""
    with zipfile.ZipFile("run.zip") as old, zipfile.ZipFile("edited.zip", "w") as new:
        for member in old.infolist():
            new.writestr(member, content if member.filename == name else old.read(member), method)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("name, array, listed", [
    ("types/float64", np.arange(6.0).reshape(2, 3), "float64\t(2, 3)"),
    ("types/float64", np.arange(6).reshape(3, 2), "int64\t(3, 2)"),
    ("types/float64", np.array(list("abcdefghijkl")), "string\t(12,)"),
    ("types/string", np.array(["a", "b"] * 4, dtype="U20"), "string\t(8,)"),
    ("types/string", np.arange(5.0), "float64\t(5,)"),
    ("log/trial/hits", np.arange(1, 7), "int64\t(6,)"),
    ("log/trial/hits", np.arange(1, 13, dtype="int32"), "int32\t(12,)"),
])
def test_the_header_of_a_replaced_member_wins(sample, name, array, listed, method):
    replace_member(f"{name}.npy", npy(array), method)
    assert datafs("ls", "-l", f"edited.zip/{name}").endswith(f"\t{listed}\n")
    assert len(datafs("cat", f"edited.zip/{name}").splitlines()) == 1 + len(array)
    datafs("cp", "edited.zip", "copy.zip")
    assert datafs("diff", "--values", f"copy.zip/{name}", write(f"{name}.npy", npy(array))) == ""
    assert np.load("copy.zip")[name].tolist() == array.tolist()


def test_a_value_that_has_become_a_structured_array_is_not_read_as_listed(sample):
    replace_member("types/float64.npy", npy(np.zeros(3, dtype="f8,f8")))
    assert "structured array" in refused("cat", "edited.zip/types/float64")
    assert refused("check", "edited.zip") == ""


class Pipe(io.BytesIO):
    """Makes zipfile put each member's sizes after it, as Java does."""

    def seek(self, *_):
        raise OSError


MEMBERS = {"a/one.bin": b"1" * 900, "a/empty.bin": b"", "b/two.bin": b"PK\7\10PK\3" * 40,
           "b/last.bin": bytes(range(256))}


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_repair_saves_members_whose_sizes_follow_them_and_lists_what_it_could_not(method, wide, signed):
    pipe = Pipe()
    with zipfile.ZipFile(pipe, "w", method) as archive:
        for name, content in MEMBERS.items():
            if not signed and b"PK" in content:
                continue
            with archive.open(name, "w", force_zip64=wide) as member:
                member.write(content)
        cut = pipe.getvalue()
        members = {name: MEMBERS[name] for name in archive.namelist()}
    cut = cut if signed else cut.replace(b"PK\7\10", b"")

    def repaired(content, folder):
        report = datafs("check", write("cut.zip", content), "--repair", folder)
        return report, {name: data for name, data in files_in(folder).items() if name.endswith(".bin")}

    report, saved = repaired(cut, "whole")
    assert saved == members and "lacks" not in report
    report, saved = repaired(cut[:-60], "part")
    del members["b/last.bin"]
    assert saved == members and "b/last.bin: it is cut short" in report and "part: lacks b/last.bin" in report


def test_repair_saves_the_values_beside_a_sidecar_that_makes_no_sense(sample):
    replace_member("params/.datafs.json", "{")
    assert "metadata and marks of missing rows are lost" in datafs("check", "edited.zip", "--repair", "new.zip")
    assert datafs("diff", "--values", "run.zip", "new.zip") == ""


def zip_runs(*options):
    for run in 1, 2:
        write(f"runs/r{run}/log.csv", f"x\n{run}\n" + "0\n" * 200)
        write(f"runs/r{run}/w.npy", npy(np.arange(3)))
    sh(f"zip -qr {' '.join(options)} runs.zip runs")


@pytest.mark.parametrize("options", [[], ["-fz"], ["-0"]])
@pytest.mark.parametrize("adjusted", [False, True])
def test_bytes_before_an_archive_are_passed_over(options, adjusted):
    zip_runs(*options)
    sh("(echo '#!/bin/sh'; cat runs.zip) > sfx.zip")
    if adjusted and "-fz" not in options:
        sh("zip -qA sfx.zip")
    assert datafs("diff", "runs.zip", "sfx.zip") == ""
    assert "would not stay" in refused("set", "sfx.zip/x", "1")


def test_a_zip_that_ends_in_a_stored_one_does_not_pass_for_it():
    zip_runs()
    sh("zip -q0 outer.zip runs.zip")
    with zipfile.ZipFile("outer.zip") as outer:
        os.truncate("outer.zip", outer.start_dir)
    assert "damaged" in refused("ls", "outer.zip")


@pytest.mark.parametrize("system, listed", [(0, "runs\nruns/r1\nruns/r1/w\n"), (3, "runs\\r1\\w\n")])
def test_a_backslash_separates_names_only_on_windows(system, listed):
    member = zipfile.ZipInfo("runs\\r1\\w.npy")
    member.create_system = system
    with zipfile.ZipFile("runs.zip", "w") as archive:
        archive.writestr(member, npy(np.arange(3)))
    assert datafs("ls", "-R", "runs.zip") == listed


@pytest.mark.parametrize("pattern", ["*/*.csv", "**/l*.c?v", "r[12]/*.npy"])
def test_a_glob_with_an_extension_matches_as_in_the_unzipped_folder(pattern):
    zip_runs()
    unzipped = datafs("stats", f"runs/{pattern}", "--by", "source", "--stat", "max").splitlines()
    zipped = datafs("stats", f"runs.zip/runs/{pattern}", "--by", "source", "--stat", "max").splitlines()
    assert len(zipped) == 3 and sorted(line.replace("runs.zip/", "") for line in zipped) == sorted(unzipped)
