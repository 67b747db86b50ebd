#!/usr/bin/env bash
# Makes the README's two pictures from the Ising study and a sweep of the learner. The screenshot needs Chromium.
set -euo pipefail
cd "$(dirname "$0")/.."
[[ -v DATAFS_BUILD ]] || scripts/build.sh build example -DDATAFS_BUILD_EXAMPLES=ON
[[ -v DATAFS_BUILD ]] || scripts/build.sh build ising_example
bin=$(realpath "${DATAFS_BUILD:-build}")/bin
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -r "$scratch"' EXIT

mkdir -p "$scratch/runs" docs/images
DATAFS_BUILD=${DATAFS_BUILD:-build} examples/ising.sh "$scratch/ising" >/dev/null
cp "$scratch/ising/ising.svg" docs/images/ising.svg

for lrate in 0.05 0.1 0.4; do
  for seed in 1 2 3 4 5; do "$bin/learner" "$scratch/runs/lr${lrate}_s$seed.zip" "lrate=$lrate" "seed=$seed"; done
done
coproc server { cd "$scratch" && exec "$bin/datafs" browse runs; }
read -r address <&"${server[0]}"
flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --hide-scrollbars "--user-data-dir=$scratch/profile")
((EUID != 0)) || flags+=(--no-sandbox)
chromium "${flags[@]}" --window-size=1240,860 --virtual-time-budget=900 --screenshot=docs/images/browser.png \
  "$address#path=&table=log/test/epoch&columns=wrong&rank=epoch&better=min" 2>/dev/null
