#!/usr/bin/env bash
# Installs what is missing, builds, runs the example, shows its table while it runs, and leaves a snapshot.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh build
scripts/build.sh build example -DDATAFS_BUILD_TESTS=OFF -DDATAFS_BUILD_EXAMPLES=ON \
  -DDATAFS_WITH_FORTRAN=OFF -DDATAFS_WITH_PYTHON=OFF

out=examples/out
mkdir -p $out
rm -f $out/run.zip
show() {
  printf '\n$ %s\n' "$1"
  bash -c "$1"
}

build/bin/learner $out/run.zip $out/live 50 &
simulation=$!
trap 'kill $simulation 2>/dev/null || true' EXIT
for _ in 1 2; do
  sleep 1.5
  if [[ -e $out/live/log/test/epoch.tsv ]]; then
    show "cut -f 1-4,7 $out/live/log/test/epoch.tsv | sed -n '1p;\$p'"
  fi
done
wait $simulation
trap - EXIT

show "build/bin/datafs cat $out/run.zip/log/test/run --columns run,sse,wrong"
printf '\nThe snapshot is %s. Try: numpy.load("%s")["log/train/trial/sse"]\n' $out/run.zip $out/run.zip
