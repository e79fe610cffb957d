#!/usr/bin/env bash
# packages.sh FOLDER: each package there does the main job outside the checkout, and so does a clone.
# The .vsix runs in a real VS Code under `./dev editors`.
set -euo pipefail
packages=$(realpath "$1")
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "$0: line $LINENO failed: $BASH_COMMAND" >&2' ERR
set -o errtrace
cd "$scratch"

shows() {
  [[ $("${@:2}") == *"$1"* ]]
}

does_main_job() {
  "$1" assemble "$checkout/docs/examples/vector_add.sass" -o sum.cubin
  "$1" extract sum.cubin | sed s/FADD/FMUL/ >product.sass
  "$1" insert product.sass sum.cubin -o product.cubin
  shows FMUL "$1" extract product.cubin
}

echo "== The archive, in a folder with a blank and an accent"
prefix="$scratch/my tööls"
mkdir "$prefix"
tar -xf "$packages"/*.tar.gz -C "$prefix" --strip-components=1
does_main_job "$prefix/bin/warpsmith"
XDG_DATA_DIRS=$prefix/share "$checkout/tests/editors/neovim.sh" "" "main job"

echo "== The .deb"
dpkg-deb --extract "$packages"/*.deb deb
shows libc6 dpkg-deb --field "$packages"/*.deb Depends
does_main_job deb/usr/bin/warpsmith
XDG_DATA_DIRS=$scratch/deb/usr/share "$checkout/tests/editors/neovim.sh" "" "main job"

echo "== The server inside the .vsix"
unzip -q "$packages"/*.vsix -d vsix
does_main_job vsix/extension/dist/warpsmith

echo "== The Neovim plugin, from the repository's git URL"
PATH=$prefix/bin:$PATH "$checkout/tests/editors/neovim.sh" \
  "vim.pack.add({ { src = 'file://$checkout', version = '$(git -C "$checkout" rev-parse HEAD)' } }, { confirm = false })" "main job"

echo "== cmake --install, moved elsewhere, and a project that uses it"
cmake --install "$checkout/build" --prefix "$scratch/first" >/dev/null
mv first installed
cp -r "$checkout/tests/install/consumer" .
cmake -S consumer -B built -G Ninja -DCMAKE_PREFIX_PATH="$scratch/installed" --log-level=WARNING
cmake --build built
shows "MOV R0, 0x2a;" built/assemble
shows "MOV R0, 0x7;" installed/bin/warpsmith extract built/fill.cubin
printf 'MOV R1, 9;\nEXIT;\n' >consumer/ending.sass
cmake --build built
shows "MOV R1, 0x9;" installed/bin/warpsmith extract built/fill.cubin
echo "All packages work."
