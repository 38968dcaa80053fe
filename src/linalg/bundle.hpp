/* What one thread takes of a bundle at a time: a register's share of a row on a host, and one entry on a device. */
#pragma once

#include "src/linalg/bundle.h"
#include "src/sys/kokkos.hpp"

namespace fathom {

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
template <class T, int = 1>
using Strip = T;
#else
  #if defined(__AVX512F__)
constexpr size_t registerBytes = 64;
  #elif defined(__AVX__)
constexpr size_t registerBytes = 32;
  #else
constexpr size_t registerBytes = 16;
  #endif

/* GCC takes a vector that is wider than the registers through the stack, at a third of the speed. */
template <class T, int nColumns = registerBytes / sizeof(float)>
struct __attribute__((may_alias)) Strip {
  static constexpr int nParts = nColumns * sizeof(T) / registerBytes;
  typedef T            Part __attribute__((vector_size(registerBytes)));
  Part                 parts[nParts];

  Strip() = default;

  KOKKOS_FORCEINLINE_FUNCTION Strip(T value)
  {
    for (Part &part : parts) part = value - Part{};
  }

  #define FATHOM_OPERATOR(op, assignment)                                                                              \
    KOKKOS_FORCEINLINE_FUNCTION Strip &operator assignment(const Strip &other)                                         \
    {                                                                                                                  \
      for (int k = 0; k < nParts; k++) parts[k] assignment other.parts[k];                                             \
      return *this;                                                                                                    \
    }                                                                                                                  \
    friend KOKKOS_FORCEINLINE_FUNCTION Strip operator op(const Strip &a, const Strip &b)                               \
    {                                                                                                                  \
      Strip result;                                                                                                    \
      for (int k = 0; k < nParts; k++) result.parts[k] = a.parts[k] op b.parts[k];                                     \
      return result;                                                                                                   \
    }

  FATHOM_OPERATOR(+, +=)
  FATHOM_OPERATOR(-, -=)
  FATHOM_OPERATOR(*, *=)
  #undef FATHOM_OPERATOR
};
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
