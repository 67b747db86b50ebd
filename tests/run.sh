#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh build languages opencl test
scripts/build.sh build all -DDATAFS_BUILD_TESTS=ON -DDATAFS_BUILD_EXAMPLES=ON \
  -DDATAFS_WITH_FORTRAN=ON -DDATAFS_WITH_PYTHON=ON "$@"
# One more than the cores, since many tests wait.
ctest --test-dir build --parallel $(($(nproc) + 1)) --output-on-failure
# What the Python tests skipped, and why.
grep -h '^SKIPPED' build/Testing/Temporary/LastTest.log || true
