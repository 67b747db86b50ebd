#!/usr/bin/env bash
# A study of the Ising model: 13 temperatures with 8 seeds each, and then one table and one figure of the energy, the
# magnetisation, the specific heat and the Binder cumulant, with their errors. Then three sizes at the critical
# temperature give the exponent γ/ν, with a figure and a table for LaTeX.
#
#   examples/ising.sh [FOLDER]
set -euo pipefail
top=$(realpath "$(dirname "$0")/..")
out=${1:-$top/examples/out/ising}
if [[ ! -v DATAFS_BUILD ]]; then
  (cd "$top" && scripts/packages.sh build && scripts/build.sh build ising_example -DDATAFS_BUILD_EXAMPLES=ON)
fi
PATH=$(realpath "${DATAFS_BUILD:-$top/build}")/bin:$PATH
mkdir -p "$out/runs"
cd "$out"

seed=0
for T in 1.6 1.8 2.0 2.1 2.2 2.25 2.3 2.35 2.4 2.6 2.8 3.1 3.4; do
  for _ in {1..8}; do
    seed=$((seed + 1))
    echo "runs/$seed.zip 32 $T $seed 6000"
  done
done | xargs -L 1 -P "$(nproc)" ising

study=('runs/*.zip/log/sweep' --with params --burn-in 1000 --by T --over source --columns E
  --derive 'C=L^2*var(E)/T^2' --derive 'U=1-mean(M^4)/(3*mean(M^2)^2)')
datafs stats "${study[@]}" --stat mean,err,rhat | tee ising.tsv
# Onsager's magnetisation, which is that of an infinite lattice.
datafs plot "${study[@]}" --columns M --kind errorbar --vline 2.269:Tc --ylabel 'Energy per spin' --ylabel '|M| per spin' \
  --ylabel 'Specific heat' --ylabel 'Binder cumulant' --xlabel Temperature --height 170 \
  --curve 'M=max(1 - sinh(2/T)^-4, 0)^(1/8):Onsager' -o ising.svg
echo "The figure is $out/ising.svg"

# At the critical temperature the susceptibility grows as L^(γ/ν), and γ/ν is exactly 7/4.
mkdir -p critical
seed=0
for L in 8 16 32; do
  for _ in {1..8}; do
    seed=$((seed + 1))
    echo "critical/$seed.zip $L 2.269185 $seed 20000"
  done
done | xargs -L 1 -P "$(nproc)" ising

datafs stats 'critical/*.zip/log/sweep' --with params --burn-in 1000 --by L --over source --sort L \
  --derive 'chi=L^2*mean(M^2)/T' > chi.tsv
model=(--model 'chi = a*L^g' --start 'a=1,g=2')
datafs fit chi.tsv "${model[@]}" | tee exponent.tsv
datafs plot chi.tsv "${model[@]}" --log x,y --ylabel Susceptibility -o chi.svg
# shellcheck disable=SC2016  # the backquotes are those of a column's name
datafs cat exponent.tsv --calc 'γ/ν=g' --calc 'γ/ν/err=`g/err`' --calc 'χ²=chi2' --columns 'a,a/err,γ/ν,γ/ν/err,χ²,dof' \
  --format latex > exponent.tex
echo "The exponent γ/ν is g. Its figure is $out/chi.svg, and its table is $out/exponent.tex"
