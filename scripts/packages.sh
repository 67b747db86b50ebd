#!/usr/bin/env bash
# Installs the Debian packages of the named groups that are missing, and says which. That serves Debian's
# derivatives too, such as Ubuntu. Elsewhere it lists them.
#
#   scripts/packages.sh build|languages|opencl|test|bench|lint|node...
set -euo pipefail

declare -A groups=(
  [build]="g++ cmake ninja-build pkgconf libfmt-dev libxtensor-dev libzip-dev libisal-dev libhwy-dev libzstd-dev
           nlohmann-json3-dev robin-map-dev libutfcpp-dev libxxhash-dev libdragonbox-dev libeigen3-dev libyaml-dev
           libcli11-dev libedit-dev libcpp-httplib-dev libfuse3-dev fuse3 libarchive-dev libhdf5-dev libprotozero-dev"
  [test]="catch2 python3-pytest python3-numpy python3-scipy python3-pandas unzip zip fuse-zip rsync vim attr tmux git dpkg-dev file man-db
          chromium chromium-driver python3-selenium python3-networkx libopenmpi-dev openmpi-bin doxygen
          python3-xarray python3-dask python3-distributed python3-h5py python3-netcdf4 xz-utils bzip2 zstd
          librsvg2-bin cmark-gfm python3-yaml python3-vtk9 python3-mpi4py"
  [opencl]="ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd"
  [languages]="gfortran pybind11-dev python3-dev python3-numpy"
  [bench]="libsqlite3-dev python3-h5py archivemount time libhdf5-openmpi-dev"
  [node]="nodejs npm"
  [lint]="clang clang-format clang-tidy libclang-rt-dev shellcheck flake8 mypy"
)

wanted=()
for group in "$@"; do
  read -r -d '' -a names <<<"${groups[$group]}" || true
  wanted+=("${names[@]}")
done

if ! grep -Eqs '^ID(_LIKE)?=.*\<(debian|ubuntu)\>' /etc/os-release; then
  echo "This is neither Debian nor based on it, so nothing is installed. You need what these Debian packages give: ${wanted[*]}"
  exit 0
fi

missing=()
for name in "${wanted[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] || missing+=("$name")
done
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi
echo "Installing: ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
