#!/usr/bin/env bash
# Mines core/machine/data/latency.sm_NN.txt from a sample of compiled libraries and from the kernels of probes.py.
# The evidence for each table goes to WORK/sm_NN.tsv. Needs the ptxas of CUDA 12.9 on PATH.
#
# usage: mine.sh WORK LIBRARY_FOLDER...     each folder holds *.sm_NN.cubin
#   CHIPS   the tables to write (default: all)
#   ONE_IN  take one kernel in so many (default: 1)
set -euo pipefail
shopt -s nullglob

here=$(dirname "$0")
root=$here/../..
work=${1:?usage: mine.sh WORK LIBRARY_FOLDER...}
shift
mkdir -p "$work"

for sm in ${CHIPS:-50 60 61 70 75 80 86 89 90 100 120}; do
  probes=$work/probes.sm_$sm.cubin
  if [ ! -f "$probes" ]; then
    "$here/probes.py" "$sm" 400 > "$work/probes.ptx"
    ptxas -arch "sm_$sm" "$work/probes.ptx" -o "$probes"
  fi
  cubins=()
  for library in "$@"; do
    cubins+=("$library"/*.sm_"$sm".cubin "$library"/*.sm_"$sm"a.cubin)
  done
  "$root/build/warpsmith-timing" mine "$root/core/machine/data/latency.sm_$sm.txt" \
    "$probes" --one-in "${ONE_IN:-1}" "${cubins[@]}" > "$work/sm_$sm.tsv"
done
