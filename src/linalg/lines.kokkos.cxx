/* The substitutions along the lines, a thread for each. They run in double precision, since a line may be nearly singular. */
#include "src/linalg/lines.h"
#include "src/linalg/bundle.h"
#include "src/sys/kokkos.hpp"

template <class T, int width>
static PetscErrorCode Substitute(const FathomLines *lines, const void *input, void *output)
{
  const PetscInt nOwned = lines->nOwned, *firsts = lines->firsts, *places = lines->places, *starts = lines->starts;
  const double  *factors = lines->factors;
  const T       *b       = static_cast<const T *>(input);
  T             *x = static_cast<T *>(output), *ghosts = static_cast<T *>(lines->ghosts.data);
  double        *work = static_cast<double *>(lines->work.data);

  return fathom::For(
    "FathomLinesSolve", lines->nLines, KOKKOS_LAMBDA(PetscCount line) {
      double own[width];

      for (PetscCount i = firsts[line]; i < firsts[line + 1]; i++) {
        const PetscCount place = places[i], last = starts[i + 1] - 1;
        const T         *load = place < nOwned ? &b[place * width] : &ghosts[(place - nOwned) * width];

        for (int j = 0; j < width; j++) own[j] = load[j];
        for (PetscCount k = starts[i]; k < last; k++) {
          for (int j = 0; j < width; j++) own[j] -= factors[k] * work[(i - last + k) * width + j];
        }
        for (int j = 0; j < width; j++) work[i * width + j] = own[j];
      }
      for (PetscCount i = firsts[line]; i < firsts[line + 1]; i++) {
        for (int j = 0; j < width; j++) work[i * width + j] *= factors[starts[i + 1] - 1];
      }
      for (PetscCount i = firsts[line + 1] - 1; i >= firsts[line]; i--) {
        const PetscCount place = places[i], last = starts[i + 1] - 1;
        T               *result = place < nOwned ? &x[place * width] : &ghosts[(place - nOwned) * width];

        for (int j = 0; j < width; j++) result[j] = static_cast<T>(own[j] = work[i * width + j]);
        for (PetscCount k = starts[i]; k < last; k++) {
          for (int j = 0; j < width; j++) work[(i - last + k) * width + j] -= factors[k] * own[j];
        }
      }
    });
}

PetscErrorCode LinesSolve(FathomLines *lines, FathomPrecision precision, PetscBool bundled, const void *b, void *x)
{
  const size_t width = bundled ? FATHOM_BUNDLE : 1, row = width * SizeOfPrecision(precision);

  PetscFunctionBegin;
  PetscCall(ScratchReserve(&lines->ghosts, row * lines->nGhosts));
  PetscCall(ScratchReserve(&lines->work, width * sizeof(double) * lines->nRows));
  PetscCall((bundled ? HaloUpdateBundleBegin : HaloUpdateBegin)(lines->halo, precision, b, lines->ghosts.data));
  /* The rows of other ranks' lines come back as sums. */
  if (lines->nRows - lines->nGhosts < lines->nOwned) PetscCall(KernelMemzero(x, row * lines->nOwned));
  PetscCall(HaloUpdateEnd(lines->halo, precision, lines->ghosts.data));
  if (precision == FATHOM_PRECISION_SINGLE)
    PetscCall((bundled ? Substitute<float, FATHOM_BUNDLE> : Substitute<float, 1>)(lines, b, x));
  else PetscCall((bundled ? Substitute<double, FATHOM_BUNDLE> : Substitute<double, 1>)(lines, b, x));
  PetscCall((bundled ? HaloSumBundleBegin : HaloSumBegin)(lines->halo, precision, lines->ghosts.data));
  PetscCall(HaloSumEnd(lines->halo, precision, lines->ghosts.data, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
