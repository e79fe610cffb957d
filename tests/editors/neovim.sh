#!/usr/bin/env bash
# neovim.sh INSTALL [TEST]: runs the Neovim tests, or those whose name holds TEST.
# INSTALL is the line of Lua that installs the plugin; it is empty where Neovim finds the plugin itself.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_CONFIG_HOME=$scratch/config XDG_DATA_HOME=$scratch/data XDG_STATE_HOME=$scratch/state
export XDG_CACHE_HOME=$scratch/cache
mkdir -p "$XDG_CONFIG_HOME/nvim"
echo "$1" >"$XDG_CONFIG_HOME/nvim/init.lua"
nvim --clean --noplugin -n -l "$here/neovim/tests.lua" "$scratch" "${2:-}"
