#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh build test
scripts/build.sh build all -DDATAFS_BUILD_TESTS=ON -DDATAFS_BUILD_EXAMPLES=ON "$@"
ctest --test-dir build --parallel "$(nproc)" --output-on-failure
# What the Python tests skipped, and why.
grep -h '^SKIPPED' build/Testing/Temporary/LastTest.log || true
