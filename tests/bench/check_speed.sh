#!/usr/bin/env bash
# CPU time of `check` beside nvdisasm on library cubins, and on one kernel of growing length.
set -euo pipefail

if [ -z "${WARPSMITH_CORPUS:-}" ] || ! command -v nvdisasm > /dev/null; then
  echo "skipped: needs WARPSMITH_CORPUS and nvdisasm"
  exit 0
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The user and system time of the quickest of RUNS runs, in milliseconds.
cpu_ms() {
  local runs=$1 TIMEFORMAT='%3U %3S'
  shift
  for _ in $(seq "$runs"); do time "$@" > /dev/null 2>&1 || true; done 2>&1 |
    awk '{ print ($1 + $2) * 1000 }' | sort -n | sed -n 1p
}

for sm in 50 90; do
  cubin=$(find "$WARPSMITH_CORPUS/cublas" -name "*.sm_$sm.cubin" -size +1200k -size -2500k | sort | sed -n 1p)
  ours=$(cpu_ms 5 "$WARPSMITH" check "$cubin")
  theirs=$(cpu_ms 2 nvdisasm -c "$cubin")
  echo "$(basename "$cubin"): check $ours ms, nvdisasm $theirs ms, $(awk "BEGIN { printf \"%.1f\", $theirs / $ours }") times"
done

# Each piece has a loop, a branch, a load that stays pending across both, and a store that is never awaited.
for pieces in 1250 3125 12500; do
  awk -v pieces="$pieces" 'BEGIN {
    print ".arch sm_90\n.kernel long\n.shared 64\n--:-:-:Y:f MOV R2, RZ;\n--:-:-:Y:f MOV R3, RZ;\n--:-:-:Y:f MOV R5, RZ;"
    for (i = 0; i < pieces; i++) {
      printf "--:-:1:-:1 LDS R4, [R2];\nloop%d:\n--:-:-:Y:d ISETP.LT.AND P0, PT, R3, R2, PT;\n", i
      printf "--:-:-:-:5 @P0 BRA skip%d;\n--:-:-:-:1 STS [R2], R5;\nskip%d:\n", i, i
      printf "--:-:-:-:5 @P0 BRA loop%d;\n01:-:-:-:5 IADD3 R3, R3, R4, RZ;\n", i
      print "--:-:-:-:4 FADD R6, R3, R4;\n--:-:-:-:5 FMUL R3, R6, R6;"
    }
    print "--:-:-:-:5 EXIT;"
  }' > "$work/long.sass"
  "$WARPSMITH" assemble "$work/long.sass" -o "$work/long.cubin" > /dev/null 2>&1
  echo "$((pieces * 8)) instructions in one kernel: $(cpu_ms 3 "$WARPSMITH" check "$work/long.cubin") ms"
done
