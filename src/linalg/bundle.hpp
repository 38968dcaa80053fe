/* What one thread takes of a bundle at a time: a whole row on a host, and one entry on a device. */
#pragma once

#include "src/linalg/bundle.h"
#include "src/sys/kokkos.hpp"

/* Vectors never cross the library's interface, so it does not matter how they are passed where the registers are narrower. */
#if defined(__GNUC__) && !defined(__CUDACC__)
  #pragma GCC diagnostic ignored "-Wpsabi"
#endif

namespace fathom {

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
template <class T>
using Strip = T;
#else
template <class T>
struct WholeRow {
  typedef T type __attribute__((vector_size(FATHOM_BUNDLE * sizeof(T))));
};

template <class T>
using Strip = typename WholeRow<T>::type;
#endif

constexpr int stripWidth = sizeof(Strip<float>) / sizeof(float), stripsInRow = FATHOM_BUNDLE / stripWidth;

/* A step of a relaxation on strip i, whose row has the weight. */
template <class T>
struct StripRelaxation : Relaxation<T> {
  using Relaxation<T>::Relaxation;

  static KOKKOS_FORCEINLINE_FUNCTION Strip<T> At(const T *bundle, PetscCount i)
  {
    return bundle ? reinterpret_cast<const Strip<T> *>(bundle)[i] : Strip<T>{};
  }

  KOKKOS_FORCEINLINE_FUNCTION Strip<T> operator()(PetscCount i, Strip<T> product) const
  {
    const Strip<T> start = At(this->x, i);

    return start + this->momentum * (start - At(this->previous, i)) +
           this->Weight(i / stripsInRow) * (At(this->b, i) - product);
  }
};

} // namespace fathom
