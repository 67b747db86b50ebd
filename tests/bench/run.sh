#!/usr/bin/env bash
# Installs the peers, builds the benchmark and runs it. polars, DuckDB and arviz need micromamba, or are left out.
#
#   tests/bench/run.sh [--growth] [JOB...]
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts/packages.sh build test bench
scripts/build.sh build bench >/dev/null
peers=$PWD/build/peers
if [[ ! -d $peers ]] && command -v micromamba >/dev/null; then
  micromamba create -y -q -p "$peers" -c conda-forge numpy polars python-duckdb pyarrow arviz
fi
DATAFS_BENCH_PYTHONS=${DATAFS_BENCH_PYTHONS:-/usr/bin/python3:$peers/bin/python} build/bin/bench "$@"
