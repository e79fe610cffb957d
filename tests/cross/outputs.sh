#!/usr/bin/env bash
# outputs.sh FOLDER COMMAND...: has the program that the command runs write cubins, and other files, into the folder.
set -euo pipefail
checkout=$PWD
mkdir -p "$1/ünï 核"
cd "$1/ünï 核"
program=("${@:2}")
warpsmith() {
  "${program[@]}" "$@" 2>>messages || { tail messages >&2 && return 1; }
}
mkdir in
trap 'rm -r in' EXIT
cp "$checkout"/docs/examples/* "$checkout"/tests/fixtures/{*.cubin,add.*fatbin,kernels.a,windows/*.dll} in

# The scheduler, the allocator and the encoder.
for source in in/*.sass; do
  warpsmith assemble "$source" -o "${source#in/}.cubin" >>output
done
# The decoder and the writer, by way of the standard streams.
for cubin in in/{add,moves,indices,data}.sm_*.cubin; do
  name=${cubin#in/}
  warpsmith extract - <"$cubin" >"$name.sass"
  warpsmith assemble - -o - <"$name.sass" >"$name"
done
# Compression, and replacing a file in place.
for binary in add.lz4.fatbin add.zstd.fatbin kernels.a linked.dll; do
  cp "in/$binary" .
  warpsmith extract "$binary" --arch sm_90 | sed s/FADD/FMUL/ >in/edited.sass
  warpsmith insert in/edited.sass "$binary" >>output
done
# What depends on floating point.
for cubin in smooth.cubin softmax.triton.sm_90.cubin moves.sm_90.cubin; do
  warpsmith report --json "in/$cubin" >"$cubin.json"
  warpsmith extract --names "in/$cubin" >"$cubin.named.sass"
done
warpsmith optimize in/smooth.cubin -o optimized.cubin >>output
