#!/usr/bin/env bash
# Installs the peers, builds the benchmark and runs it. Those that Debian lacks need micromamba, or are left out.
#
#   tests/bench/run.sh [--growth] [JOB...]
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts/packages.sh build languages opencl test bench
scripts/build.sh build bench -DDATAFS_BUILD_TESTS=ON -DDATAFS_WITH_FORTRAN=ON -DDATAFS_WITH_PYTHON=ON >/dev/null
peers=$PWD/build/peers
if [[ ! -d $peers ]] && command -v micromamba >/dev/null; then
  micromamba create -y -q -p "$peers" -c conda-forge numpy polars python-duckdb pyarrow arviz tensorboardx tensorboard
fi
loggers=$PWD/build/loggers
if [[ ! -d $loggers ]] && command -v micromamba >/dev/null; then
  micromamba create -y -q -p "$loggers" -c conda-forge 'libadios2=*=nompi*' librerun-sdk gxx
fi
build_logger() {
  [[ $loggers/$1 -nt tests/bench/loggers/$1.cpp ]] ||
    "$loggers/bin/g++" -std=c++20 -O3 -I. -isystem "$loggers/include" "tests/bench/loggers/$1.cpp" -o "$loggers/$1" "${@:2}"
}
if [[ -d $loggers ]]; then
  build_logger adios2 -ladios2_cxx
  build_logger rerun -lrerun_sdk -larrow
fi
export DATAFS_BENCH_LOGGERS=$loggers PYTHONPATH=$PWD/build/python
DATAFS_BENCH_PYTHONS=${DATAFS_BENCH_PYTHONS:-/usr/bin/python3:$peers/bin/python} build/bin/bench "$@"
