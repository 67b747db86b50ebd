"""Who may include what."""
import re

import pytest
from harness import SOURCE

ROOMS = [f"datafs/{room}/" for room in "base store model stats table log plot".split()] + [
    r"datafs/io/\w+\.hpp",
    *(f"datafs/io/{room}/" for room in "disk json npy text zip journal ranks vtk archive".split()),
    "datafs/live/", "datafs/catalog/", "datafs/query/", "datafs/job/",
    "datafs/formats/", "datafs/mpi/", "datafs/opencl/", r"datafs/\w+\.hpp", "fuse/",
    "bindings/c/", "bindings/python/", "shell/"]
PLACES = {"datafs/mount.hpp": "fuse/include/datafs/mount.hpp", "datafs/mpi.hpp": "datafs/mpi/include/datafs/mpi.hpp",
          "datafs/formats.hpp": "datafs/formats/include/datafs/formats.hpp",
          "datafs/kernel.hpp": "datafs/opencl/include/datafs/kernel.hpp",
          "datafs/mpi.h": "bindings/c/mpi/include/datafs/mpi.h",
          **{f"datafs/{name}": f"bindings/c/include/datafs/{name}" for name in ("datafs.h", "c.hpp")}}
HOMES = {"fuse_": "fuse/", "zip.h": "datafs/io/zip/", "isa-l/": ("datafs/io/zip/", "datafs/formats/"),
         "nlohmann/": "datafs/io/json/", "archive": "datafs/formats/archive/", "hdf5": "datafs/formats/hdf5/",
         "protozero/": "datafs/formats/tensorboard/", "CL/": "datafs/opencl/", "zstd": "datafs/formats/archive/",
         "yaml.h": "datafs/formats/yaml/", "hwy/": "datafs/stats/", "unsupported/Eigen/": "datafs/stats/",
         "xtensor/": "datafs/xtensor.hpp", "mpi.h": "datafs/mpi/", "CLI/": "shell/",
         "utf8.h": "datafs/base/", "xxhash.h": "datafs/base/", "dragonbox/": "datafs/table/",
         "histedit.h": "shell/", "httplib.h": "shell/browse/", "catch2/": "tests/",
         "pybind11/": "bindings/python/"}
MODULES = "datafs/formats/module.hpp"  # how the program loads its server
FILES = {str(path.relative_to(SOURCE)): path.read_text()
         for folder in ("datafs", "fuse", "bindings", "shell") for path in (SOURCE / folder).rglob("*.[ch]pp")}


def includes(bracket):
    found = [(path, PLACES.get(name, name)) for path, text in FILES.items()
             for name in re.findall(rf"^#include {bracket}(.+?)[>\"]", text, re.M)]
    assert len(found) > 100
    return found


def room(path):
    return next(i for i, pattern in enumerate(ROOMS) if re.match(pattern, path))


def is_public(path):
    rooms = "store|model|stats|table|log|plot|io|catalog|query|job"
    public = rf"datafs/(({rooms})/)?\w+\.hpp|datafs/base/(error|strings|cxx20)\.hpp"
    return path in PLACES.values() or re.fullmatch(public, path)


def test_includes_point_upward():
    assert [(path, name) for path, name in includes('"') if room(name) > room(path)] == []


def test_each_dependency_has_one_home():
    assert [(path, name) for path, name in includes("<") for start, home in HOMES.items()
            if name.startswith(start) and not path.startswith(home)] == []


def test_public_headers_show_nothing_private():
    assert [(path, name) for path, name in includes('"') if is_public(path) and not is_public(name)] == []
    assert [(path, name) for path, name in includes("<")
            if is_public(path) and not re.fullmatch(r"\w+|fmt/.*|xtensor/.*|mpi\.h|datafs needs .*", name)] == []


@pytest.mark.parametrize("layer", ["shell/", "bindings/c/", "bindings/python/"])
def test_it_stands_on_the_public_layer(layer):
    assert [(path, name) for path, name in includes('"')
            if path.startswith(layer) and not name.startswith((layer, MODULES)) and not is_public(name)] == []
    assert [path for path, text in FILES.items() if path.startswith(layer) and re.search(r"\bdetail\b", text)] == []


def test_the_mount_stands_on_live_and_base():
    allowed = ("fuse/", "datafs/live/", "datafs/base/")
    assert [(path, name) for path, name in includes('"')
            if path.startswith("fuse/") and not name.startswith(allowed) and not is_public(name)] == []


def test_the_formats_are_added_in_the_public_way():
    allowed = ("datafs/formats/", "datafs/base/")
    assert [(path, name) for path, name in includes('"')
            if path.startswith("datafs/formats/") and not name.startswith(allowed) and not is_public(name)] == []


def test_no_library_s_private_interface_is_used():
    assert [path for path, text in FILES.items() if re.search(r"\b(?!datafs)\w+::(detail|internal)\b", text)] == []


def test_no_two_headers_of_the_library_define_types_of_one_name():
    """The linker would take the functions of one for both."""
    names = [name for path, text in FILES.items() if path.startswith("datafs/") and path.endswith(".hpp")
             and "namespace datafs::detail {" in text
             for name in set(re.findall(r"^(?:struct|class) (\w+) (?:final )?[:{]", text, re.M))]
    assert len(names) > 100 and [name for name in names if names.count(name) > 1] == []
