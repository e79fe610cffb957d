#!/usr/bin/env bash
# packages.sh PACKAGES BUILD SYSROOT: each package for this machine does the main job outside the checkout, and so
# does a clone. BUILD is the folder that they were built in, and SYSROOT holds the oldest glibc that they are for.
# The .vsix runs in a real VS Code under `./dev editors`.
set -euo pipefail
packages=$(realpath "$1")
build=$(realpath "$2")
sysroot=$(realpath "$3")
platform=linux-$(uname -m)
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
tar -xf "$packages"/*-"$platform".tar.gz -C "$prefix" --strip-components=1
does_main_job "$prefix/bin/warpsmith"
XDG_DATA_DIRS=$prefix/share "$checkout/tests/editors/neovim.sh" "" "main job"

echo "== The archive, under the loader and libraries of glibc 2.28"
on_old_glibc() {
  "$sysroot/lib64/ld-2.28.so" --inhibit-cache --library-path "$sysroot/lib64" "$@"
}
archived_on_old_glibc() {
  on_old_glibc "$prefix/bin/warpsmith" "$@"
}
does_main_job archived_on_old_glibc
for file in "$prefix/bin/warpsmith" "$prefix"/share/nvim/site/pack/*/start/*/parser/*.so; do
  loaded=$(on_old_glibc --list "$file")
  [[ $loaded == *"$sysroot/lib64/libc.so.6"* && $loaded != *"=> /lib"* && $loaded != *"=> /usr/lib"* ]]
  [[ $(readelf --dynamic "$file") != *PATH* ]]
done

echo "== The .deb"
deb=("$packages"/*_"$(dpkg --print-architecture)".deb)
dpkg-deb --extract "${deb[0]}" deb
shows "libc6 (>= 2.28)" dpkg-deb --field "${deb[0]}" Depends
does_main_job deb/usr/bin/warpsmith
XDG_DATA_DIRS=$scratch/deb/usr/share "$checkout/tests/editors/neovim.sh" "" "main job"

echo "== The server inside the .vsix"
unzip -q "$packages"/*-"$platform".vsix -d vsix
does_main_job vsix/extension/dist/warpsmith

echo "== The Neovim plugin, from the repository's git URL"
PATH=$prefix/bin:$PATH "$checkout/tests/editors/neovim.sh" \
  "vim.pack.add({ { src = 'file://$checkout', version = '$(git -C "$checkout" rev-parse HEAD)' } }, { confirm = false })" "main job"

echo "== cmake --install, moved elsewhere, and a project that uses it"
cmake --install "$build" --prefix "$scratch/first" >/dev/null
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
