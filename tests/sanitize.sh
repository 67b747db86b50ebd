#!/usr/bin/env bash
# Runs the tests under ASan with UBSan, and under TSan; or only under the sanitizers named. Under ASan each parser is
# also fuzzed briefly, from a fixed seed. That build has static libraries, so that both kinds are tested.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh build test lint
(($#)) || set -- address,undefined thread
export TSAN_OPTIONS="halt_on_error=1 die_after_fork=0"
for sanitizers in "$@"; do
  folder=build-${sanitizers%%,*}
  if [[ $sanitizers == *address* ]]; then
    options=(-DCMAKE_CXX_FLAGS="-g1 -fsanitize-coverage=inline-8bit-counters,pc-table" -DBUILD_SHARED_LIBS=OFF)
  else
    options=(-DCMAKE_CXX_FLAGS=-g1)
  fi
  scripts/build.sh "$folder" all -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None "${options[@]}" \
    -DDATAFS_SANITIZE="$sanitizers" -DDATAFS_WARNINGS_AS_ERRORS=ON -DDATAFS_BUILD_EXAMPLES=OFF -DDATAFS_WITH_MPI=OFF \
    -DDATAFS_WITH_FORTRAN=OFF -DDATAFS_WITH_PYTHON=OFF
  ctest --test-dir "$folder" --parallel $(($(nproc) + 1)) --output-on-failure
  if [[ $sanitizers == *address* ]]; then
    rm -rf "$folder/corpus"
    tests/fuzz/each.sh "$folder" "-seed=1 -max_total_time=5 -timeout=60"
  fi
done
