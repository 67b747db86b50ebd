"""Puts the licences of the packages that went into a wheel, and a list of those packages, into its metadata.

    python licences.py LIBRARIES TOOLS DIST_INFO

The first two are conda environments.
"""
import json
import shutil
import sys
from pathlib import Path
from typing import Any

TOOLS_WITH_CODE_IN_THE_WHEEL = {"libstdcxx-devel_linux-64", "numpy", "pybind11"}
HEADING = """This wheel was built from these packages of conda-forge, and holds code of most of them.
The recipe of each, its "feedstock", names its source. The shared libraries in datafs_sim.libs can be replaced.

"""


def packages_in(environment: Path) -> list[dict[str, Any]]:
    return [json.loads(record.read_text()) for record in sorted(environment.glob("conda-meta/*.json"))]


def copy_licences(package: dict[str, Any], folder: Path) -> None:
    unpacked = Path(package["extracted_package_dir"])
    if not unpacked.is_dir():
        sys.exit(f"The licence of {package['name']} has left micromamba's cache. Build the wheel in a new folder.")
    for licences in (unpacked / "info/licenses", unpacked / "share/licenses"):
        if licences.is_dir():
            shutil.copytree(licences, folder / package["name"], dirs_exist_ok=True)


def main(libraries: Path, tools: Path, dist_info: Path) -> None:
    packages = packages_in(libraries)
    packages += [package for package in packages_in(tools) if package["name"] in TOOLS_WITH_CODE_IN_THE_WHEEL]
    folder = dist_info / "licenses/bundled"
    for package in packages:
        copy_licences(package, folder)
    lines = ["{name} {version} {build}: {license}\n".format_map(package) for package in packages]
    (folder / "README.txt").write_text(HEADING + "".join(lines))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
