/* Random123's Philox generator, and the Box-Muller transform. */
#include "src/sys/normals.h"
#include "src/sys/kokkos.hpp"

#define R123_CUDA_DEVICE KOKKOS_FUNCTION
#define R123_USE_SSE     0 /* its declarations for SSE clash with those for a device under hipcc */
#include <Random123/philox.h>
#include <cmath>
#include <cstring>

using namespace fathom;

static KOKKOS_FORCEINLINE_FUNCTION philox4x32_ctr_t Philox(uint64_t seed, uint64_t key, uint32_t third, uint32_t fourth)
{
  const philox4x32_ctr_t counter = {{static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32), third, fourth}};
  const philox4x32_key_t cipher  = {{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)}};

  return philox4x32_R(10, counter, cipher);
}

/*
  The logarithm, the sine and the cosine are series without a branch or a call, so that a host takes several at once. Each is
  good to rounding.
*/
template <int n, class Term>
static KOKKOS_FORCEINLINE_FUNCTION double Series(double x, const Term &term)
{
  if constexpr (n == 0) return term(0);
  else return term(0) + x * Series<n - 1>(x, [&](int k) { return term(k + 1); });
}

static KOKKOS_FORCEINLINE_FUNCTION constexpr double OverFactorial(int n)
{
  double product = 1;

  for (int k = 2; k <= n; k++) product *= k;
  return 1 / product;
}

/* Of (word + 1/2) / 2^32, whose 32 bits cut the normal distribution off at 6.7 standard deviations. */
static KOKKOS_FORCEINLINE_FUNCTION double LogOfUniform(uint32_t word)
{
  const uint64_t rootOfHalf = 0x3fe6a09e667f3bcd;
  double         x          = static_cast<int32_t>(word ^ 0x80000000) + 2147483648.5;
  uint64_t       bits;

  /* x = m 2^exponent, with m within a factor sqrt(2) of 1 */
  memcpy(&bits, &x, sizeof(x));
  const uint64_t exponent = (bits + (uint64_t{1} << 52) - rootOfHalf) >> 52;

  bits -= (exponent - 1) << 52;
  memcpy(&x, &bits, sizeof(x));
  const double s = (x - 1) / (x + 1);

  return (static_cast<int32_t>(exponent) - 33) * 0.6931471805599453 +
         2 * s * Series<9>(s * s, [](int k) { return 1.0 / (2 * k + 1); });
}

/* Two normal numbers. The angle is 2 pi (second + 1/2) / 2^32: a number of quarter turns, and at most an eighth. */
static KOKKOS_FORCEINLINE_FUNCTION void BoxMuller(uint32_t first, uint32_t second, double &x, double &y)
{
  const uint32_t quarters = (second + (1U << 29)) >> 30;
  const double   rest     = (static_cast<int32_t>(second - (quarters << 30)) + 0.5) * (PETSC_PI / 2147483648.0);
  const double   cosine   = Series<8>(-rest * rest, [](int k) { return OverFactorial(2 * k); });
  const double   sine     = rest * Series<7>(-rest * rest, [](int k) { return OverFactorial(2 * k + 1); });
  const double   radius   = ::sqrt(-2 * LogOfUniform(first)) * (1 - static_cast<int32_t>(quarters & 2));
  const double   odd      = static_cast<int32_t>(quarters & 1);

  x = radius * ((1 - odd) * cosine - odd * sine);
  y = radius * ((1 - odd) * sine + odd * cosine);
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
  constexpr int tile = onHost ? 32 : 1;
  const auto    fill = KOKKOS_LAMBDA(PetscCount t)
  {
    const PetscCount start = t * tile;
    const int        count = static_cast<int>(PetscMin(n - start, tile));
    uint64_t         own[tile];

    for (int i = 0; i < tile; i++)
      own[i] = keys && i < count ? keys[start + i] : static_cast<uint64_t>(first + start + i);
    for (PetscInt j = 0; j < width; j += 4) {
      uint32_t words[4][tile];

      for (int i = 0; i < tile; i++) {
        const philox4x32_ctr_t drawn =
          Philox(static_cast<uint64_t>(draw.seed), own[i], static_cast<uint32_t>(draw.index),
                 static_cast<uint32_t>(j) << 8 | static_cast<uint32_t>(draw.stream));

        for (int k = 0; k < 4; k++) words[k][i] = drawn.v[k];
      }
      for (int k = 0; k < 4 && j + k < width; k += 2) {
        double pairs[2][tile];

        for (int i = 0; i < tile; i++) BoxMuller(words[k][i], words[k + 1][i], pairs[0][i], pairs[1][i]);
        for (int l = 0; l < 2 && j + k + l < width; l++) {
          for (int i = 0; i < count; i++) values[(start + i) * width + j + k + l] = pairs[l][i];
        }
      }
    }
  };

  return For("FathomDrawArray", (n + tile - 1) / tile, fill);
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
