#!/usr/bin/env bash
# Runs the tests under ASan with UBSan, and under TSan; or only under the sanitizers named. Under ASan each parser is
# also fuzzed briefly, from a fixed seed. That build has static libraries, so that both kinds are tested.
#
#   tests/sanitize.sh [--quick] [SANITIZERS...]
#
# With --quick, each runs the tests in which it has most to see: ASan those of the library, the readers and the mount,
# and TSan those that have threads.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh build test lint
quick=false
if [[ ${1-} == --quick ]]; then
  quick=true
  shift
fi
(($#)) || set -- address,undefined thread
export TSAN_OPTIONS="halt_on_error=1 die_after_fork=0"
for sanitizers in "$@"; do
  folder=build-${sanitizers%%,*}
  if [[ $sanitizers == *address* ]]; then
    options=(-DCMAKE_CXX_FLAGS="-g1 -fsanitize-coverage=inline-8bit-counters,pc-table" -DBUILD_SHARED_LIBS=OFF)
    chosen=(-R '_test\.cpp|^formats/|^fuse/test_(reading|writing)|^io/test_(text|blocks|json|other_zips)' -E 'long_run|autosave|power_loss')
  else
    options=(-DCMAKE_CXX_FLAGS=-g1)
    chosen=(-R 'threads|(autosave|log|mixed_rows|profile|c)_test\.cpp|^fuse/test_(reading|writing)')
  fi
  $quick || chosen=()
  scripts/build.sh "$folder" all -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None "${options[@]}" \
    -DDATAFS_SANITIZE="$sanitizers" -DDATAFS_WARNINGS_AS_ERRORS=ON -DDATAFS_BUILD_EXAMPLES=OFF -DDATAFS_WITH_MPI=OFF \
    -DDATAFS_WITH_FORTRAN=OFF -DDATAFS_WITH_PYTHON=OFF -DDATAFS_WITH_OPENCL=OFF
  ctest --test-dir "$folder" --parallel $(($(nproc) + 1)) --output-on-failure "${chosen[@]}"
  if [[ $sanitizers == *address* ]]; then
    rm -rf "$folder/corpus"
    tests/fuzz/each.sh "$folder" "-seed=1 -max_total_time=5 -timeout=60"
  fi
done
