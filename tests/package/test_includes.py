"""Who may include what."""
import re

from harness import SOURCE

ROOMS = ["datafs/base/", "datafs/store/", "datafs/stats/", "datafs/table/", "datafs/log/", "datafs/plot/", "datafs/io/",
         "datafs/live/", "datafs/query/", "datafs/mpi/", "datafs/xtensor.hpp", "datafs/datafs.hpp", "fuse/", "shell/"]
PLACES = {"datafs/mount.hpp": "fuse/include/datafs/mount.hpp", "datafs/mpi.hpp": "datafs/mpi/include/datafs/mpi.hpp"}
HOMES = {"fuse_": "fuse/", "zip.h": "datafs/io/zip/", "isa-l/": "datafs/io/", "nlohmann/": "datafs/io/",
         "hwy/": "datafs/stats/", "xtensor/": "datafs/xtensor.hpp", "mpi.h": "datafs/mpi/", "CLI/": "shell/",
         "histedit.h": "shell/", "httplib.h": "shell/browse/", "catch2/": "tests/"}


def includes(bracket):
    found = [(str(path.relative_to(SOURCE)), PLACES.get(name, name))
             for folder in ("datafs", "fuse", "shell") for path in (SOURCE / folder).rglob("*.[ch]pp")
             for name in re.findall(rf"^#include {bracket}(.+?)[>\"]", path.read_text(), re.M)]
    assert len(found) > 100
    return found


def room(path):
    return next(i for i, name in enumerate(ROOMS) if path.startswith(name))


def is_public(path):
    return path in PLACES.values() or re.fullmatch(r"datafs/(?!base/(?!error)|live|query)(\w+/)?\w+\.hpp", path)


def test_includes_point_upward():
    assert [(path, name) for path, name in includes('"') if room(name) > room(path)] == []


def test_each_dependency_has_one_home():
    assert [(path, name) for path, name in includes("<") for start, home in HOMES.items()
            if name.startswith(start) and not path.startswith(home)] == []


def test_public_headers_show_nothing_private():
    assert [(path, name) for path, name in includes('"') if is_public(path) and not is_public(name)] == []
    assert [(path, name) for path, name in includes("<")
            if is_public(path) and not re.fullmatch(r"\w+|fmt/.*|xtensor/.*|mpi\.h", name)] == []
