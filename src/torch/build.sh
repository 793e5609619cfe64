#!/bin/sh
# Builds the LibTorch executor. It prints the folder of the libraries that it needs, and a second
# line if it has CUDA graphs. If it fails, the first line of its errors is the reason. `configure` and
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

# The line of the log that says most.
complaint() {
  grep -E -m 1 'error|undefined|not found|cannot|not loaded' "$work/log" || head -n 1 "$work/log"
}

# Stops with what went wrong, and below that the start of the log.
fail() {
  version=$(grep -E -o -m 1 "(GLIBCXX|CXXABI)_[0-9.]+' not found" "$work/log" || true)
  if [ -n "$version" ]; then
    echo "The LibTorch in $home needs a newer libstdc++ than R has loaded (${version%%\'*}):" \
      "use one from pytorch.org or pip, or an R from the same conda environment."
  else
    echo "$1: $(complaint)"
  fi
  head -n 20 "$work/log"
  exit 1
} >&2

compile() {
  # shellcheck disable=SC2086 # these variables hold several words
  $CXX $flags ${CXXFLAGS:-} -fPIC -fvisibility=hidden -I"$sources/.." \
    -isystem "$work/include" -idirafter "$home/include" "$@" >"$work/log" 2>&1
}

build() {
  # shellcheck disable=SC2086
  compile -shared "$@" -L"$libraries" -Wl,-rpath,"$libraries" $links
}

# Loads a shared object with the command that follows it, if there is one.
check_loads() {
  object=$1
  shift
  [ $# -eq 0 ] || "$@" "$object" >"$work/log" 2>&1 || fail "The LibTorch in $home does not load"
}

# A prefix such as /usr or a conda environment has other headers too, which must not be found first.
mkdir "$work/include"
for folder in ATen c10 torch; do ln -s "$home/include/$folder" "$work/include"; done

# This header alone states the standard that all of them need.
year=$(sed -n 's/^#error C++\(2[0-9]\).*/\1/p' "$home/include/ATen/ATen.h")
standard=-std=gnu++${year:-17}

# shellcheck source=src/torch/cuda.sh
. "$sources/cuda.sh"
links="-ltorch_cpu -lc10 -ldl"
if has_cuda; then
  # Nothing names a symbol of these, but LibTorch registers its kernels as they load.
  links="-Wl,--no-as-needed $(cuda_links) -ltorch_cuda -lc10_cuda -Wl,--as-needed $links"
fi
# R puts the system's folder in LD_LIBRARY_PATH, and only the older kind of rpath comes before that.
[ "$(uname)" != Linux ] || links="-Wl,--no-undefined,--disable-new-dtags $links"

# Its headers do not say which ABI of std::string it has, and only loading shows that it suits.
cat >"$work/probe.cpp" <<'END'
#include <c10/core/Device.h>
extern "C" __attribute__((visibility("default"))) bool probe() { return c10::Device("cpu").is_cpu(); }
END
probe() {
  flags="$standard -D_GLIBCXX_USE_CXX11_ABI=$1"
  build "$work/probe.cpp" -o "$work/probe.so"
}
unbuilt="$CXX $standard cannot build with the LibTorch in $home"
# The usual ABI comes last, so that a failure reports its errors.
probe 0 || probe 1 || fail "$unbuilt"
check_loads "$work/probe.so" "$@"

graphs=
if has_cuda; then
  without_graphs=$flags
  flags="$flags -DNSBI_CUDA_GRAPHS $(cuda_includes)"
  if compile -fsyntax-only "$sources/replay.cpp"; then
    graphs="CUDA graphs"
  else
    flags=$without_graphs
    echo "Steps will run without CUDA graphs, until CUDA_HOME holds CUDA's headers: $(complaint)" >&2
  fi
fi

# As one unit, because LibTorch's headers take most of the time.
for file in "$sources"/*.cpp; do echo "#include \"torch/${file##*/}\""; done >"$work/executor.cpp"
build -O1 "$work/executor.cpp" -o "$output" || fail "$unbuilt"
check_loads "$output" "$@"
echo "$libraries"
[ -z "$graphs" ] || echo "$graphs"
