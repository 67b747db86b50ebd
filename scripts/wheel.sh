#!/usr/bin/env bash
# Makes a wheel that holds every library that it needs, in FOLDER/dist. It needs micromamba, on x86-64.
#
#   scripts/wheel.sh [FOLDER [PYTHON_VERSION]]
#
# FOLDER keeps the compiler, the libraries and the build, so a second wheel is quick.
set -euo pipefail
source=$(realpath "$(dirname "$0")/..")
folder=$(realpath -m "${1:-$source/build-wheel}")
python_version=${2:-3.11}
tools=$folder/tools-$python_version libraries=$folder/libraries scratch=$folder/scratch

if ! command -v micromamba >/dev/null; then
  echo "The wheel is built with packages of conda-forge. Install micromamba, which fetches them." >&2
  exit 1
fi

# environment PREFIX LIST [ARGUMENT...] makes an environment, unless an earlier call made the same one.
environment() {
  local prefix=$1 list=$2 request
  shift 2
  request="$(cat "$list") $*"
  [[ -f $prefix/request && $(cat "$prefix/request") == "$request" ]] && return
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$prefix" --file "$list" "$@"
  echo "$request" >"$prefix/request"
}

fetch() {
  export CONDA_OVERRIDE_GLIBC=2.28
  environment "$tools" "$source/scripts/wheel/tools.txt" "python=$python_version" auditwheel patchelf wheel
  # The libraries will look for terminals, plugins and fusermount3 under /usr, and not in FOLDER. ICU would add 35 MB.
  MAMBA_PINNED_PACKAGES='icu<0' environment "$libraries" "$source/scripts/wheel/libraries.txt" --relocate-prefix /usr
  # conda-forge lacks protozero, which is headers alone.
  if [[ -d /usr/include/protozero ]]; then cp -ru /usr/include/protozero "$libraries/include"; fi
}

# The C++ library is linked statically, since old systems have an old one. fmt is compiled in to use the same copy.
build() {
  local -x PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig PKG_CONFIG_PATH=""
  local -x CXX=$tools/bin/g++ CXXFLAGS=-DFMT_HEADER_ONLY
  local -x LDFLAGS="-static-libstdc++ -Wl,--as-needed -Wl,-rpath-link,$libraries/lib"
  python -m pip wheel "$source" --verbose --no-deps --no-index --no-build-isolation --wheel-dir "$scratch/built" \
    -C build-dir="$folder/build-$python_version" \
    -C cmake.define.CMAKE_PREFIX_PATH="$libraries" \
    -C cmake.define.CMAKE_IGNORE_PREFIX_PATH="/;/usr;/usr/local" \
    -C cmake.define.PKG_CONFIG_ARGN=--define-prefix \
    -C cmake.define.CMAKE_MODULE_LINKER_FLAGS="$LDFLAGS -Wl,--version-script=$source/scripts/wheel/module.map" \
    -C cmake.define.CMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache || true)"
}

bundle() {
  wheel unpack "$scratch"/built/*.whl --dest "$scratch/unpacked"
  local contents=("$scratch"/unpacked/*)
  local binary
  for binary in "${contents[0]}"/datafs/{_core.*.so,bin/datafs}; do
    patchelf --force-rpath --set-rpath "$libraries/lib" "$binary"
  done
  python "$source/scripts/wheel/licences.py" "$libraries" "$tools" "${contents[0]}"/*.dist-info
  if [[ -d $libraries/include/protozero ]]; then
    install -D -m 644 /usr/share/doc/libprotozero-dev/copyright "$(echo "${contents[0]}"/*.dist-info)/licenses/bundled/protozero/copyright"
  fi
  wheel pack "${contents[0]}" --dest-dir "$scratch"
  auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$folder/dist" "$scratch"/*.whl
}

rm -rf "$scratch"
mkdir -p "$scratch"
fetch
export PATH=$tools/bin:$PATH
unset PYTHONPATH LD_LIBRARY_PATH
build
bundle
