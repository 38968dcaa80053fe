/* Random123's Philox generator, and the Box-Muller transform. */
#include "src/sys/normals.h"
#include "src/sys/kokkos.hpp"

#define R123_CUDA_DEVICE KOKKOS_FUNCTION
#define R123_USE_SSE     0 /* its declarations for SSE clash with those for a device under hipcc */
#include <Random123/philox.h>
#include <cmath>

using namespace fathom;

static KOKKOS_INLINE_FUNCTION philox4x32_ctr_t Philox(uint64_t seed, uint64_t key, uint32_t third, uint32_t fourth)
{
  const philox4x32_ctr_t counter = {{static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32), third, fourth}};
  const philox4x32_key_t cipher  = {{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)}};

  return philox4x32_R(10, counter, cipher);
}

/* In (0, 1). Its 32 bits cut the normal distribution off at 6.7 standard deviations. */
static KOKKOS_INLINE_FUNCTION double Uniform(uint32_t word)
{
  return (word + 0.5) / 4294967296.0;
}

uint64_t KeyMix(uint64_t a, uint64_t b)
{
  const philox4x32_ctr_t words = Philox(a, b, 0, 0);

  return static_cast<uint64_t>(words.v[0]) << 32 | words.v[1];
}

PetscErrorCode DrawCheck(MPI_Comm comm, FathomDraw draw)
{
  PetscFunctionBegin;
  PetscCheck(draw.index >= 0 && static_cast<PetscInt64>(draw.index) >> 32 == 0, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The index of a random vector must be from 0 to 2^32 - 1, not %" PetscInt_FMT, draw.index);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DrawArray(FathomDraw draw, PetscInt n, const uint64_t keys[], PetscInt64 first, PetscInt width,
                         PetscReal values[])
{
  const auto fill = KOKKOS_LAMBDA(PetscCount i)
  {
    const uint64_t key = keys ? keys[i] : static_cast<uint64_t>(first + i);

    for (PetscInt j = 0; j < width; j += 4) {
      const philox4x32_ctr_t words = Philox(static_cast<uint64_t>(draw.seed), key, static_cast<uint32_t>(draw.index),
                                            static_cast<uint32_t>(j) << 8 | static_cast<uint32_t>(draw.stream));

      for (int k = 0; k < 4 && j + k < width; k += 2) {
        const double radius = ::sqrt(-2 * ::log(Uniform(words.v[k]))), angle = 2 * PETSC_PI * Uniform(words.v[k + 1]);

        values[i * width + j + k] = radius * ::cos(angle);
        if (j + k + 1 < width) values[i * width + j + k + 1] = radius * ::sin(angle);
      }
    }
  };

  return For("FathomDrawArray", n, fill);
}

PetscErrorCode DrawVec(FathomDraw draw, const uint64_t keys[], PetscInt width, Vec x)
{
  FathomVecView view;
  PetscInt      first, end;

  PetscFunctionBegin;
  PetscCall(DrawCheck(PetscObjectComm((PetscObject)x), draw));
  PetscCall(VecGetOwnershipRange(x, &first, &end));
  PetscCall(VecGetView_Internal(x, FATHOM_WRITE, &view));
  PetscCall(DrawArray(draw, (end - first) / width, keys, first, width, view.values));
  PetscCall(VecRestoreView_Internal(&view));
  PetscFunctionReturn(PETSC_SUCCESS);
}
