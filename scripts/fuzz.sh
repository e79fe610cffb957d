#!/usr/bin/env bash
# ./dev fuzz [SECONDS] [TARGET...]: runs the libFuzzer targets of tests/fuzz under ASan and UBSan.
# Inputs accumulate in build-fuzz/corpus, and those that fail are saved in build-fuzz/findings.
set -euo pipefail
source scripts/setup.sh

seconds=600
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  seconds=$1
  shift
fi
if (($# == 0)); then
  mapfile -t targets < <(basename -s .cpp tests/fuzz/*.cpp)
  set -- "${targets[@]}"
fi

seed() {
  local cubin
  case $1 in
    source | pasted)
      cp tests/syntax/data/pasted/* "$2"
      for cubin in tests/fixtures/add.*.cubin; do
        build/warpsmith extract "$cubin" -o "$2/${cubin##*/}.sass"
      done
      # shellcheck disable=SC2016
      awk -v to="$2/example" '/^```/ { close(to n++); inside = /nvsass/; next } inside { print > (to n) }' \
        docs/*.md docs/diagnostics/*.md
      split --lines=30 <(cat docs/examples/*.sass tests/syntax/data/*.sass grammar/test/corpus/*) "$2/part"
      ;;
    amd) split --lines=25 <(cat docs/examples/*.s docs/amd.md tests/amd/*.cpp grammar/amdgpu/test/corpus/* | sed 's/\\n\|; +\?/\n/g') "$2/part" ;;
    cubin) cp tests/fixtures/*.cubin "$2" ;;
    fatbin) find tests/fixtures \( -name '*.fatbin' -o -name '*.[ao]' -o -name '*.so' -o -path '*/windows/*' \) -exec cp -t "$2" {} + ;;
    compile_commands) cp tests/server/compile_commands.json "$2" ;;
    compiler_messages) printf '%s\n' 'k.cu(3): error: a' 'k.cu:1:2: fatal error: b' 'ptxas k.ptx, line 4; error : c' >"$2/errors" ;;
    ptx_calls) printf '.loc 1 2 3 // b.py:2:3 @[ b.py:5:1 @[ a.py:7:4 ] ]\nret;\n' >"$2/loc" ;;
    profile) cp tests/fixtures/profiled/*.csv tests/syntax/data/pasted/nsight.csv "$2" ;;
    arguments) printf '%s\n' ' f16x64x64:box8x64:swizzle128:nan=1' $'\6u8=1,f32x2=seq,i16=-2' >"$2/launch" ;;
    framing) printf '\3Content-Length: 2\r\n\r\n{}Content-Type: a\r\nContent-Length: 1\r\n\r\n1' >"$2/messages" ;;
  esac
}

fuzz() {
  local log=build-fuzz/$1.log
  # Short inputs run many times as often.
  local -A longest=([source]=2048 [pasted]=1024 [amd]=2048 [decoder]=129 [framing]=512)
  if "build-fuzz/fuzz_$1" "build-fuzz/corpus/$1" -max_total_time="$seconds" -max_len="${longest[$1]:-32768}" \
    -timeout=20 -rss_limit_mb=4096 -artifact_prefix="build-fuzz/findings/$1-" >"$log" 2>&1; then
    echo "$1: $(tail -n 1 "$log")"
  else
    tail -n 40 "$log"
    fail "$1 failed; the whole log is $log"
  fi
}
export -f fuzz fail
export seconds

build warpsmith
build_sanitized build-fuzz address,undefined,fuzzer-no-link "${@/#/fuzz_}"
for target; do
  mkdir -p "build-fuzz/corpus/$target" build-fuzz/findings
  seed "$target" "build-fuzz/corpus/$target"
done
# shellcheck disable=SC2016
printf '%s\n' "$@" | xargs -P "$jobs" -n 1 bash -c 'fuzz "$0"'
