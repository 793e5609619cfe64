#include "torch/product.h"

#include <dlfcn.h>

namespace nsbi::torch {
namespace {

using Sgemm = void(const char*, const char*, const int*, const int*, const int*, const float*,
                   const float*, const int*, const float*, const int*, const float*, float*,
                   const int*);

// R has loaded a BLAS before LibTorch comes, so LibTorch's calls bind to that one, which is often
// the reference code and ten times as slow. This is the one that LibTorch was linked with, or null
// if it keeps that to itself.
Sgemm* own_sgemm() {
  static Sgemm* const found = [] {
    Dl_info executor;
    dladdr(reinterpret_cast<void*>(&own_sgemm), &executor);
    return reinterpret_cast<Sgemm*>(dlsym(dlopen(executor.dli_fname, RTLD_LAZY), "sgemm_"));
  }();
  return found;
}

// A matrix's transpose, as BLAS takes it.
struct Factor {
  explicit Factor(const Tensor& matrix) : values(matrix) {
    if (matrix.stride(0) == 1 && matrix.stride(1) >= matrix.size(0)) {
      form = 'T';
    } else if (matrix.stride(1) != 1 || matrix.stride(0) < matrix.size(1)) {
      values = matrix.clone(at::MemoryFormat::Contiguous);
    }
    step = static_cast<int>(values.stride(form == 'T' ? 1 : 0));
  }

  Tensor values;
  char form = 'N';
  int step;
};

Tensor multiply_into(const Tensor& out, float kept, const Tensor& a, const Tensor& b) {
  if (!out.is_cpu() || a.numel() == 0 || own_sgemm() == nullptr) return out.addmm_(a, b, kept);
  const Factor left(b);
  const Factor right(a);
  const auto rows = static_cast<int>(b.size(1));
  const auto columns = static_cast<int>(a.size(0));
  const auto depth = static_cast<int>(a.size(1));
  const float one = 1;
  own_sgemm()(&left.form, &right.form, &rows, &columns, &depth, &one, left.values.data_ptr<float>(),
              &left.step, right.values.data_ptr<float>(), &right.step, &kept, out.data_ptr<float>(),
              &rows);
  return out;
}

}  // namespace

Tensor add_product(const Tensor& sum, const Tensor& a, const Tensor& b) {
  TORCH_INTERNAL_ASSERT(sum.is_contiguous());
  return multiply_into(sum, 1, a, b);
}

Tensor product(const Tensor& a, const Tensor& b) {
  return multiply_into(a.new_empty({a.size(0), b.size(1)}), 0, a, b);
}

}  // namespace nsbi::torch
