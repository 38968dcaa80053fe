/* What a multigrid cycle does with a product, which a kernel can do while it has the product in a register. */
#pragma once

#include "src/sys/sys.h"

/*
  y = x + momentum (x - previous) + gain w (b - product), entry by entry. A NULL w stands for ones, and any other NULL
  for zeros. So this is a step of a polynomial smoother, a residual or a correction. y may be x or previous.
*/
typedef struct {
  PetscReal   momentum, gain;
  const void *w, *b, *x, *previous;
} FathomRelaxation;

#ifdef __cplusplus
  #include <fathom/kokkos.hpp>

namespace fathom {

template <class T>
struct Relaxation {
  T        momentum, gain;
  const T *w, *b, *x, *previous;

  KOKKOS_FORCEINLINE_FUNCTION explicit Relaxation(const FathomRelaxation &step)
      : momentum(static_cast<T>(step.momentum)), gain(static_cast<T>(step.gain)), w(static_cast<const T *>(step.w)),
        b(static_cast<const T *>(step.b)), x(static_cast<const T *>(step.x)),
        previous(static_cast<const T *>(step.previous))
  {
  }

  KOKKOS_FORCEINLINE_FUNCTION T Weight(PetscCount i) const { return w ? gain * w[i] : gain; }

  KOKKOS_FORCEINLINE_FUNCTION T operator()(PetscCount i, T product) const
  {
    const T start = x ? x[i] : 0;

    return start + momentum * (previous ? start - previous[i] : start) + Weight(i) * (b ? b[i] - product : -product);
  }
  /* The same for n entries in place, with the tests outside the loops. */
  template <int n>
  KOKKOS_FORCEINLINE_FUNCTION void Many(PetscCount first, T products[]) const
  {
    T start[n] = {}, before[n] = {}, load[n] = {}, weights[n];

    for (T &weight : weights) weight = 1;
    if (x) memcpy(start, x + first, sizeof(start));
    if (previous) memcpy(before, previous + first, sizeof(before));
    if (b) memcpy(load, b + first, sizeof(load));
    if (w) memcpy(weights, w + first, sizeof(weights));
    for (int i = 0; i < n; i++)
      products[i] = start[i] + momentum * (start[i] - before[i]) + gain * weights[i] * (load[i] - products[i]);
  }
};

} // namespace fathom
#endif
