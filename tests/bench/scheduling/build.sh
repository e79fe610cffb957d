#!/bin/sh
# Builds into FOLDER the cubins that compare.py runs. Needs nvcc, and no GPU.
#   build.sh FOLDER [KERNELS.cu]     with WARPSMITH naming the program, and warpsmith-blocks beside it
set -eu
folder=${1:?usage: build.sh FOLDER [KERNELS.cu]}
kernels=${2:-$(dirname "$0")/../../../tools/differential/basic.cu}
warpsmith=${WARPSMITH:-build/warpsmith}
mkdir -p "$folder"

[ -f "$folder/ptxas.cubin" ] || nvcc -std=c++17 -arch sm_90a -cubin -o "$folder/ptxas.cubin" "$kernels"
"$warpsmith" extract "$folder/ptxas.cubin" -o "$folder/ptxas.sass"
sed -E 's/^ *[-0-9a-f]{2}:.:.:.:.//; s/\.reuse\b//g; /^\.reuse_flags/d' "$folder/ptxas.sass" >"$folder/stripped.sass"
"$warpsmith" insert "$folder/stripped.sass" "$folder/ptxas.cubin" -o "$folder/stripped.cubin"

"$warpsmith-blocks" sm_90 400 "$folder/scheduled.sass" "$folder/serial.sass"
"$warpsmith" assemble "$folder/scheduled.sass" -o "$folder/scheduled.cubin"
"$warpsmith" assemble "$folder/serial.sass" -o "$folder/serial.cubin"
