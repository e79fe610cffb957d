#!/usr/bin/env bash
# compile.sh FOLDER SEED COUNT: compiles COUNT generated kernels for each family, in files of 25.
# The files take turns at clang 19 and 22 and at the levels of optimisation.
set -euo pipefail
mkdir -p "$1"
levels=(-O2 -O3 -O1 -Os)
for chip in gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1200; do
  for ((part = 0; part * 25 < $3; ++part)); do
    version=$((part % 2 == 0 ? 19 : 22))
    [[ $chip != gfx950 ]] || version=22
    "$(dirname "$0")/kernels.py" "$chip" "$(($2 + part))" 25 |
      "clang-$version" -x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu="$chip" -nogpulib -w \
        "${levels[part / 2 % 4]}" -S - -o "$1/$chip-$part-clang$version.s"
  done
done
