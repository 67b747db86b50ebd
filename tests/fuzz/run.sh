#!/usr/bin/env bash
# Fuzzes each parser under ASan and UBSan. What it finds is left in build-fuzz, and belongs in findings_test.cpp.
#
#   tests/fuzz/run.sh [SECONDS_EACH [TARGET...]]
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:-600}
scripts/packages.sh build test lint
scripts/build.sh build-fuzz fuzzer -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -g1" \
  -DDATAFS_SANITIZE=fuzzer-no-link,address,undefined
tests/fuzz/each.sh build-fuzz "-max_total_time=$seconds -timeout=10" "${@:2}"
