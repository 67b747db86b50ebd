#!/usr/bin/env bash
# Runs the formatter's check and the linters over everything. It needs the build folder of tests/run.sh.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh lint
command -v npm >/dev/null || scripts/packages.sh node
files() { git ls-files -z --cached --others --exclude-standard "$@"; }

files '*.[ch]pp' '*.[ch]' | xargs -0 clang-format --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck
files '*.py' '*.pyi' | xargs -0 flake8
mypy
(cd shell/browse && npm ci --silent --ignore-scripts && npm run --silent check)
# Each public header compiles alone.
cmake --build build --parallel "$(nproc)" --target all_verify_interface_header_sets
scripts/tidy.sh
