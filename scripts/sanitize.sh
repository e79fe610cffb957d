#!/usr/bin/env bash
# ./dev sanitize [address|thread]: the hazard, check and property tests under ASan and UBSan,
# the server's tests under TSan.
set -euo pipefail
source scripts/setup.sh

property_words='random|seeded'
whole_suites=(hazards checks)

sanitize_address() {
  local suites
  mapfile -t suites < <(grep -lE "TEST_CASE.*($property_words)" tests/*/*_test.cpp | cut -d/ -f2 | sort -u |
    grep -vxF "${whole_suites[@]/#/-e}")
  build_sanitized build-asan address,undefined warpsmith "${suites[@]/#/test_}" "${whole_suites[@]/#/test_}"
  printf '%s\n' "${whole_suites[@]/#/build-asan/test_}" | xargs -P "$jobs" -I{} env {}
  printf '%s\n' "${suites[@]/#/build-asan/test_}" |
    xargs -P "$jobs" -I{} env {} --test-case="*${property_words//|/*,*}*"
}

sanitize_thread() {
  build_sanitized build-tsan thread warpsmith test_server
  TSAN_OPTIONS=halt_on_error=1 build-tsan/test_server
}

(($#)) || set -- address thread
for kind; do
  declare -F "sanitize_$kind" >/dev/null || fail "the sanitizers are address and thread, not '$kind'"
  "sanitize_$kind"
done
