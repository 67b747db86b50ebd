#!/usr/bin/env bash
# Runs the formatter's check and the linters over everything. It needs the build folder of tests/run.sh.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh lint
folders=(datafs fuse shell tests examples)

find "${folders[@]}" -name '*.[ch]pp' -print0 | xargs -0 clang-format --dry-run --Werror
find .ci scripts "${folders[@]}" \( -name '*.sh' -o -path .ci/run \) -print0 | xargs -0 shellcheck
flake8 "${folders[@]}"
# The build's flags are GCC's, and Clang does not know them all.
find "${folders[@]}" -name '*.cpp' -print0 |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet --extra-arg=-Wno-unknown-warning-option 2>&1 |
  sed '/ warnings\{0,1\} generated\.$/d'
