#!/usr/bin/env bash
# Summarises a request trace, ranks a sweep and draws it. The files in examples/data are made up, in the shapes that
# Triton, Model Analyzer and Performance Analyzer write. It needs `datafs` on the PATH.
#
#   examples/serving.sh OUT
set -euo pipefail
data=$(dirname "$0")/data
out=${1:?usage: serving.sh OUT}
mkdir -p "$out"

datafs trace "$data/trace.json" -f -o "$out/trace.zip"
datafs stats "$out/trace.zip/requests" --by model --columns handler --stat count,p99

throughput='Throughput (infer/sec)' latency='p99 Latency (ms)' config='Model Config Path'
datafs rank "$data/sweep.csv" --join "$data/gpus.csv" --on "$config,Concurrency" --join-stat max \
  --max "$throughput:2" --min "$latency" --top 3 \
  --require "\`$latency\` <= 60" --require "\`$throughput\` >= 200" --require "\`GPU Memory Usage (MB)/max\` <= 3000" \
  --columns "$config,Concurrency,$throughput,$latency,score,passes"

datafs plot "$data/sweep.csv" -x "$latency" --columns "$throughput" --by "$config" --log x \
  --vline '60:latency budget' --hline '200:least throughput' -o "$out/throughput.svg"
datafs plot "$data/breakdown.csv" --kind stacked -x Concurrency --columns 'Client*,Network*,Server*' \
  --right Inferences/Second --title 'Latency in microseconds' -o "$out/breakdown.svg"
