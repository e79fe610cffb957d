# shellcheck shell=bash disable=SC2034,SC2154
# The compilers and libraries with which the packages are built. Source it after scripts/setup.sh.

platforms=(linux-x86_64 linux-aarch64 windows-x86_64)
own_platform=linux-$(uname -m)

# The sources of zstd, lz4 and tree-sitter, as this distribution has them. apt's own lists are left alone.
need_library_sources() (
  [[ -d $tools/sources ]] && return
  need_packages dpkg-dev
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || return
  mkdir -p lists/partial sources "$tools"
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' \
    "Origin: $(dpkg-vendor --query vendor)" | sort -u >sources.list
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  for library in libzstd lz4 tree-sitter; do
    "${apt[@]}" source "$library" >/dev/null
    mv "$library"-*/ "sources/$library"
  done
  mv sources "$tools"
)

# x86-64 has the oldest compiler that we support: CI then tries it, and newer ones can link its core library.
need_toolchain() {
  need_packages cmake ninja-build
  need_library_sources
  need_conda headers include/fmt --no-deps fmt=12.2 libboost-headers=1.91 cli11=2.7 nlohmann_json=3.12 doctest=2.5
  case $1 in
    linux-x86_64) need_conda "$1" bin/x86_64-conda-linux-gnu-g++ gxx_impl_linux-64=11.4 sysroot_linux-64=2.28 ;;
    linux-aarch64)
      need_conda "$1" bin/aarch64-conda-linux-gnu-g++ gxx_impl_linux-aarch64=15.2 sysroot_linux-aarch64=2.28
      ;;
    windows-x86_64)
      need_conda "$1" bin/x86_64-w64-mingw32-g++ gxx_impl_win-64=15.2
      # Cubins are ELF files on Windows too.
      need_packages libc6-dev
      [[ -f $tools/$1/elf/elf.h ]] ||
        sed '/#include <bits/d' /usr/include/elf.h | install -D -m 644 /dev/stdin "$tools/$1/elf/elf.h"
      ;;
    *) fail "the platforms are ${platforms[*]}, not '$1'" ;;
  esac
  [[ $1 == linux-* ]] || return 0
  # conda-forge's compilers would write their own folder into the program, as a place to seek libraries.
  sed -i 's/%{!static:-rpath [^}]*}//' "$tools/$1"/lib/gcc/*/*/specs
  [[ $1 == "$own_platform" ]] || need_packages qemu-user-static
}

is_configured_for() {
  grep -qsx "WARPSMITH_PLATFORM:STRING=$1" "$2/CMakeCache.txt"
}

# ./build serves if it already has that toolchain, as in CI, which cannot afford to build twice.
folder_of() {
  if is_configured_for "$1" build; then echo build; else echo "build-$1"; fi
}

# configure_for PLATFORM FOLDER
configure_for() {
  need_toolchain "$1"
  is_configured_for "$1" "$2" && [[ -f $2/compile_commands.json ]] && return
  rm -rf "$2"/{CMakeCache.txt,CMakeFiles}
  cmake -S . -B "$2" -G Ninja --log-level=WARNING -DCMAKE_PROJECT_INCLUDE="$PWD/cmake/precompile.cmake" \
    --toolchain "$PWD/cmake/platform.cmake" -DWARPSMITH_PLATFORM:STRING="$1" -DWARPSMITH_TOOLS:PATH="$tools"
}

# build_for PLATFORM TARGET...
build_for() {
  local folder
  folder=$(folder_of "$1")
  configure_for "$1" "$folder"
  cmake --build "$folder" --parallel "$jobs" --target "${@:2}"
}
