#!/usr/bin/env bash
# Configures a build folder and builds a target in it.
#
#   scripts/build.sh FOLDER TARGET [CMAKE_OPTION...]
set -euo pipefail
folder=$1 target=$2
shift 2
generator=()
if [[ ! -f $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then generator=(-G Ninja); fi
cmake -S "$(dirname "$0")/.." -B "$folder" "${generator[@]}" --log-level=WARNING "$@"
cmake --build "$folder" --parallel "$(nproc)" --target "$target"
