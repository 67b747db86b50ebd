#!/usr/bin/env bash
# Runs clang-tidy over every source, with the flags of the build folder of tests/run.sh.
#
# Sources that are compiled as one are checked as one. They are joined, and not included, since some checks look only
# at the main file. So a finding names the joined file, where a comment above each part names its source.
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p build/tidy
sed 's/_cxx\.cxx"/_cxx.cpp"/' build/compile_commands.json >build/tidy/compile_commands.json

declare -A is_joined=()
units=()
while read -r unity; do
  units+=("${unity%.cxx}.cpp")
  while read -r source; do
    is_joined[$source]=1
    echo "// $source"
    cat "$source"
  done < <(sed -n 's/^#include "\(.*\)"$/\1/p' "$unity") >"${units[-1]}"
done < <(sed -n 's/^ *"file": "\(.*_cxx\.cxx\)",\{0,1\}$/\1/p' build/compile_commands.json)
while read -r source; do
  [[ -v is_joined[$PWD/$source] ]] || units+=("$source")
done < <(git ls-files --cached --others --exclude-standard '*.cpp' '*.c' ':!tests/bench/loggers')  # Debian lacks their headers

# The build's flags are GCC's, and Clang does not know them all.
printf '%s\0' "${units[@]}" |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build/tidy --quiet --extra-arg=-Wno-unknown-warning-option 2>&1 |
  sed '/ warnings\{0,1\} generated\.$/d'
