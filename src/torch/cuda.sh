# Finds CUDA for build.sh, which sets `home`, `libraries` and `work`. Flags name files in `work`,
# because the folders themselves may have spaces in their names.
# shellcheck shell=sh disable=SC2154

has_cuda() { [ -e "$libraries/libtorch_cuda.so" ]; }

# Flags for each folder with CUDA's headers. pip splits them, and its part `crt` comes with triton.
cuda_includes() {
  count=0
  # A PyTorch lies among Python's packages, and those four levels within a conda environment.
  for root in ${CUDA_HOME:+"$CUDA_HOME"} "$home" "$home/.." "$home/../../../.." /usr/local/cuda; do
    for folder in "$root"/targets/*/include "$root"/nvidia/*/include \
      "$root"/triton/backends/nvidia/include "$root"/include; do
      if [ -f "$folder/cuda_runtime_api.h" ] || [ -f "$folder/crt/host_defines.h" ]; then
        count=$((count + 1))
        ln -s "$folder" "$work/cuda-$count"
        printf ' -isystem %s' "$work/cuda-$count"
      fi
    done
  done
}

# Flags that link the libraries which LibTorch needs, cannot find, and which CUDA_HOME has. The
# executor then loads them first, as the R package torch does with those of its CUDA package.
cuda_links() {
  [ -n "${CUDA_HOME:-}" ] || return 0
  missing=$(ldd "$libraries/libtorch_cuda.so" 2>/dev/null | awk '/=> not found/ { print $1 }')
  for name in $missing; do
    [ ! -e "$CUDA_HOME/lib/$name" ] || printf '"%s"\n' "$CUDA_HOME/lib/$name"
  done >"$work/cuda-links"
  [ -s "$work/cuda-links" ] || return 0
  printf '"-Wl,-rpath,%s"\n' "$CUDA_HOME/lib" >>"$work/cuda-links"
  echo "@$work/cuda-links"
}
