#!/usr/bin/env bash
# samples.sh FOLDER PTXAS12 PTXAS13: compiles FOLDER/samples.sm_NN.cubin for every architecture.
# The libraries use only part of each instruction set. These kernels show what ptxas puts in the unprinted
# bits of the rest, and stand in for the libraries on chips that they were not built for.
set -euo pipefail
folder=$1 ptxas12=$2 ptxas13=$3
# shellcheck source=tools/tables/ptx.sh
source "$(dirname "$0")/ptx.sh"

sample() {
  local arch=$1 ptxas=$2 version=$3 ptx=$folder/samples.$1.ptx
  { arithmetic | vary_sources && conversions && memory && textures && cooperation && tensors; } | program "$arch" "$version" 16 >"$ptx"
  compile "$arch" "$ptxas" "$ptx" "$folder/samples.$arch.cubin"
  rm "$ptx"
}

mkdir -p "$folder"
for sm in 50 52 53 60 61 62 70 72 75 80 86 87 89 90a 100a 101a 103a 120a 121a; do sample "sm_$sm" "$ptxas12" 8.8; done
for sm in 88 110a; do sample "sm_$sm" "$ptxas13" 9.0; done
