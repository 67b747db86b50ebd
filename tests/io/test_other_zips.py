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
