/* The vector work of a Lanczos step, whose coefficients stay in kernel memory. */
#include "pc/cycle/lanczos.h"
#include "src/sys/sums.hpp"

using namespace fathom;

namespace {

template <class T>
struct Products {
  static constexpr int count = 3;

  const T *w, *x, *y;

  template <class Add>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(PetscCount i, const Add &add) const
  {
    const T      size   = w[i] < 0 ? -w[i] : w[i];
    const double weight = (size > 0) / (size + (size == 0)), xi = x[i], yi = y[i];

    add(0, weight * xi * xi);
    add(1, weight * xi * yi);
    add(2, weight * yi * yi);
  }
};

template <class T>
PetscErrorCode Orthonormalize(const FathomLanczos *lanczos, T *x, T *y, double *sums)
{
  const FathomLevel *level = lanczos->level;
  const MPI_Comm     comm  = PetscObjectComm(reinterpret_cast<PetscObject>(level->A));
  const Products<T>  products{static_cast<const T *>(lanczos->weights), x ? x : y, y};
  PetscMPIInt        size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  if (size == 1 && !UsesHost()) PetscCall(Sum<false>("FathomLanczosSums", level->n, products, sums));
  else {
    double own[3];

    PetscCall(Sum("FathomLanczosSums", level->n, products, own));
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, own, 3, MPI_DOUBLE, MPI_SUM, comm));
    PetscCall(CopyFromHost(sums, own, sizeof(own)));
  }
  constexpr int    run = onHost ? 1024 : 1; /* entries that share the division and the root */
  const PetscCount n   = level->n;

  PetscCall(For(
    "FathomLanczosUpdate", (n + run - 1) / run, KOKKOS_LAMBDA(PetscCount r) {
      const double     ratio = x && sums[0] > 0 ? sums[1] / sums[0] : 0, square = sums[2] - ratio * sums[1];
      const bool       left  = square > FATHOM_LANCZOS_BREAKDOWN * FATHOM_LANCZOS_BREAKDOWN;
      const T          alpha = static_cast<T>(ratio), beta = left ? static_cast<T>(::sqrt(square)) : 0;
      const T          scale = left ? 1 / beta : 0;
      const PetscCount end   = n < (r + 1) * run ? n : (r + 1) * run;

      for (PetscCount i = r * run; i < end && !x; i++) y[i] *= scale;
      for (PetscCount i = r * run; i < end && x; i++) {
        y[i] = scale * (y[i] - alpha * x[i]);
        x[i] *= beta;
      }
    }));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode LanczosOrthonormalize(const FathomLanczos *lanczos, void *x, void *y, PetscReal sums[])
{
  if (lanczos->level->op->precision == FATHOM_PRECISION_SINGLE)
    return Orthonormalize(lanczos, static_cast<float *>(x), static_cast<float *>(y), sums);
  return Orthonormalize(lanczos, static_cast<double *>(x), static_cast<double *>(y), sums);
}
