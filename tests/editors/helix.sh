#!/usr/bin/env bash
# helix.sh LANGUAGES: types into a real Helix, whose languages.toml holds that text, and reads its screen.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
export XDG_CONFIG_HOME=$scratch/config XDG_CACHE_HOME=$scratch/cache
terminal() { tmux -S "$scratch/socket" -f /dev/null "$@"; }
trap 'terminal kill-server; rm -rf "$scratch"' EXIT

sees() {
  local deadline=$((SECONDS + ${PATIENCE:-90}))
  until [[ $(terminal capture-pane -p) == *"$1"* ]]; do
    if ((SECONDS > deadline)); then
      echo "FAILED  waited in vain for '$1'; the screen is:"
      terminal capture-pane -p
      exit 1
    fi
    sleep 0.2
  done
  echo "ok      $1"
}

cd "$scratch"
mkdir .helix
echo "$1" >.helix/languages.toml
# Without its `.arch` line, the source needs the setting.
grep -v '^\.arch' "$here/workspace/conflict.sass" | sed 's/^0c/04/' >scale.sass
echo '{"cubin": "target.cubin"}' >project.json
terminal new-session -d -x 150 -y 40 hx scale.sass

sees '● 1'
terminal send-keys /FMUL Enter Space k
sees 'FP32 multiply'
terminal send-keys l Space a
sees 'Wait for barrier 4'
terminal send-keys Enter
sees '0c:-:-:Y:5'

terminal send-keys gg Space a
sees 'Assemble into a new cubin'
terminal send-keys Down Enter
sees 'Assembled scale into'

cp scale.cubin target.cubin
mv project.json warpsmith.json
terminal send-keys /FMUL Enter '|' 'printf FADD' Enter
sees 'FADD R7'
terminal send-keys gg Space a
sees 'Insert into target.cubin'
terminal send-keys Enter
sees 'Inserted scale into'
warpsmith extract target.cubin | grep 'FADD R7' >/dev/null
