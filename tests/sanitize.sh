#!/usr/bin/env bash
# Runs the tests under ASan with UBSan, and under TSan; or only under the sanitizers named.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh build test lint
(($#)) || set -- address,undefined thread
export TSAN_OPTIONS="halt_on_error=1 die_after_fork=0"
for sanitizers in "$@"; do
  folder=build-${sanitizers%%,*}
  scripts/build.sh "$folder" all -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-g1 \
    -DDATAFS_SANITIZE="$sanitizers" -DDATAFS_WARNINGS_AS_ERRORS=ON -DDATAFS_BUILD_EXAMPLES=OFF -DDATAFS_WITH_MPI=OFF
  ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure
done
