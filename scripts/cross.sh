#!/usr/bin/env bash
# ./dev cross [PLATFORM...]: builds for the other platforms, runs the suites under qemu or Wine, and shows that each
# writes the same files as this machine's build. tests/cross/PLATFORM.skipped lists the tests that cannot run.
set -euo pipefail
source scripts/setup.sh
source scripts/toolchains.sh

export WINEPREFIX=$tools/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' LC_ALL=C.UTF-8
# Neither emulator lets Perl confine itself.
export WARPSMITH_TRUST_PERL=1

# emulated PLATFORM PROGRAM ARGUMENT...
emulated() {
  local program
  program=$checkout/$(cd "$checkout" && folder_of "$1")/$2
  if [[ $1 == windows-* ]]; then
    WINEPATH=Z:${program%/*}/perl wine "$program.exe" "${@:3}"
  else
    "qemu-${1#*-}-static" -L "$tools/$1/${1#*-}-conda-linux-gnu/sysroot" "$program" "${@:3}"
  fi
}

# run_suite PLATFORM SUITE
run_suite() {
  local skipped log
  skipped=$(sed -E '/^(#|$)/d; s/,/\\,/g' "tests/cross/$1.skipped" | paste -sd,)
  log=$(folder_of "$1")/$2.log
  if emulated "$1" "$2" --test-case-exclude="$skipped" </dev/null >"$log" 2>&1; then
    echo "$2: $(grep -ao 'test cases.*' "$log")"
  else
    cat "$log"
    echo "$2 failed"
    return 1
  fi
}
checkout=$PWD
export -f emulated run_suite folder_of is_configured_for
export tools checkout

if (($# == 0)); then
  mapfile -t others < <(printf '%s\n' "${platforms[@]}" | grep -vx "$own_platform")
  set -- "${others[@]}"
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
need_packages "${test_packages[@]}"
build_for "$own_platform" warpsmith
tests/cross/outputs.sh "$scratch/$own_platform" "$PWD/$(folder_of "$own_platform")/warpsmith"

failed=()
for platform; do
  echo "== $platform"
  build_for "$platform" all
  if [[ $platform == windows-* ]]; then
    # Without its preloader, Wine now and then finds its addresses taken, and cannot start a program.
    need_packages wine wine64 wine64-preloader
    wineboot --init
  fi
  # shellcheck disable=SC2016
  find "$(folder_of "$platform")" -maxdepth 1 -name 'test_*' -executable -printf '%f\n' | sed 's/\.exe$//' | sort |
    xargs -P "$jobs" -n 1 bash -c 'run_suite "$0" "$1"' "$platform" || failed+=("the suites of $platform")
  if tests/cross/outputs.sh "$scratch/$platform" emulated "$platform" warpsmith &&
    diff -r "$scratch/$own_platform" "$scratch/$platform"; then
    echo "$(find "$scratch/$platform" -type f | wc -l) files are the same as on $own_platform."
  else
    failed+=("the files of $platform")
  fi
done
((${#failed[@]} == 0)) || fail "$(printf '\n  failed: %s' "${failed[@]}")"
