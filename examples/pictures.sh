#!/usr/bin/env bash
# Makes the README's two pictures from a run of the learner. The screenshot needs Chromium.
set -euo pipefail
cd "$(dirname "$0")/.."
bin=${DATAFS_BUILD:-build}/bin
[[ -v DATAFS_BUILD ]] || scripts/build.sh build example -DDATAFS_BUILD_EXAMPLES=ON
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -r "$scratch"' EXIT

mkdir -p "$scratch/runs" docs/images
"$bin/learner" "$scratch/runs/learner.zip"
"$bin/datafs" plot "$scratch/runs/learner.zip/log/test/epoch" --columns sse,wrong --mean --height 170 -o docs/images/plot.svg

coproc server { exec "$bin/datafs" browse "$scratch/runs"; }
read -r address <&"${server[0]}"
flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --hide-scrollbars "--user-data-dir=$scratch/profile")
((EUID != 0)) || flags+=(--no-sandbox)
chromium "${flags[@]}" --window-size=1100,780 --virtual-time-budget=900 --screenshot=docs/images/browser.png \
  "$address#path=learner.zip/log/test/epoch&view=plot" 2>/dev/null
