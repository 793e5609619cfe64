#!/bin/sh
# Builds the LibTorch executor, and prints the folder of the libraries that it needs. `configure` and
# the CMake build both call this.
#
#   CXX=<compiler> sh build.sh <LibTorch's folder> <shared object to write> [command that loads one]
set -eu
home=$(cd "$1" && pwd)
output=$2
shift 2
sources=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

libraries=$(dirname "$(ls "$home"/lib/libtorch_cpu.* "$home"/lib*/*-linux-*/libtorch_cpu.* \
  "$home"/lib64/libtorch_cpu.* 2>/dev/null | head -n 1)")
if [ "$libraries" = . ] || [ ! -d "$home/include/ATen" ]; then
  echo "$home lacks include/ATen or lib/libtorch_cpu." >&2
  exit 1
fi

# A prefix such as /usr or a conda environment has other headers too, which must not be found first.
mkdir "$work/include"
for folder in ATen c10 torch; do ln -s "$home/include/$folder" "$work/include"; done
links="-ltorch_cpu -lc10 -ldl"
cuda=
if [ -e "$libraries/libtorch_cuda.so" ]; then
  # Nothing names a symbol of this library, which registers its kernels as it loads.
  links="-Wl,--no-as-needed -ltorch_cuda -lc10_cuda -Wl,--as-needed $links"
  cuda=${CUDA_HOME:-/usr/local/cuda}/include
fi

# R puts the system's folder in LD_LIBRARY_PATH, and only the older kind of rpath comes before that.
[ "$(uname)" != Linux ] || links="-Wl,--no-undefined,--disable-new-dtags $links"

build() {
  # shellcheck disable=SC2086 # these variables hold several words
  $CXX $flags ${CXXFLAGS:-} -fPIC -fvisibility=hidden -shared -I"$sources/.." \
    -isystem "$work/include" -idirafter "$home/include" "$@" \
    -L"$libraries" -Wl,-rpath,"$libraries" $links
}

# Its headers do not say which ABI of std::string it has, and only loading shows that it suits.
cat >"$work/probe.cpp" <<'END'
#include <c10/core/Device.h>
extern "C" __attribute__((visibility("default"))) bool probe() { return c10::Device("cpu").is_cpu(); }
END
found=
for flags in "-std=gnu++17 -D_GLIBCXX_USE_CXX11_ABI=1" "-std=gnu++17 -D_GLIBCXX_USE_CXX11_ABI=0" \
  -std=gnu++20; do
  if build "$work/probe.cpp" -o "$work/probe.so" 2>>"$work/log"; then
    found=yes
    break
  fi
done
if [ -z "$found" ]; then
  head -n 20 "$work/log" >&2
  exit 1
fi
[ $# -eq 0 ] || "$@" "$work/probe.so"

if [ -f "$cuda/cuda_runtime.h" ]; then
  ln -s "$cuda" "$work/cuda"
  flags="$flags -DNSBI_CUDA_GRAPHS -isystem $work/cuda"
elif [ -n "$cuda" ]; then
  echo "No CUDA headers are in $cuda, so steps will run without CUDA graphs. Set CUDA_HOME." >&2
fi

# As one unit, because LibTorch's headers take most of the time.
for file in "$sources"/*.cpp; do echo "#include \"torch/${file##*/}\""; done >"$work/executor.cpp"
build -O1 "$work/executor.cpp" -o "$output"
[ $# -eq 0 ] || "$@" "$output"
echo "$libraries"
