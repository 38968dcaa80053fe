static const char help[] = "The counter-based normal numbers: their distribution, independence and addresses.\n";

#include "../check.h"
#include <Random123/philox.h>
#include <petscdmda.h>

enum { N = 100000 };
static PetscReal x[N], y[N];

/* Kolmogorov's distance to the normal distribution, and the fourth moment for its tails. */
static PetscErrorCode CheckDistribution(void)
{
  PetscReal distance = 0, fourth = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscArraycpy(y, x, N));
  PetscCall(PetscSortReal(N, y));
  for (PetscInt i = 0; i < N; i++) {
    distance = PetscMax(distance, PetscAbsReal(erfc(-y[i] / PETSC_SQRT2) / 2 - ((PetscReal)i + 0.5) / N));
    fourth += PetscPowRealInt(y[i], 4) / N;
  }
  CheckClose(distance, 0, 2 / PetscSqrtReal(N));
  CheckClose(fourth, 3, 4 * PetscSqrtReal(96.0 / N));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The transform of Box and Muller, by the C library. */
static PetscErrorCode CheckValues(uint32_t seed, FathomStream stream, uint32_t index)
{
  const philox4x32_key_t key = {{seed, 0}};

  PetscFunctionBeginUser;
  for (uint32_t i = 0; i < N; i++) {
    const philox4x32_ctr_t counter = {{i, 0, index, stream}}, words = philox4x32(counter, key);

    CheckClose(x[i], sqrt(-2 * log((words.v[0] + 0.5) / 0x1p32)) * cos(2 * PETSC_PI * (words.v[1] + 0.5) / 0x1p32),
               1e-14);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckIndependent(PetscInt64 seed, FathomStream stream, PetscInt index, PetscInt64 first)
{
  PetscReal correlation = 0;

  PetscFunctionBeginUser;
  PetscCall(FathomRandomFill(seed, stream, index, first, N, y));
  for (PetscInt i = 0; i < N; i++) correlation += x[i] * y[i] / N;
  CheckClose(correlation, 0, 4 / PetscSqrtReal(N));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckEntries(Vec v)
{
  const PetscScalar *values;
  PetscInt           first, end;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(v, &first, &end));
  PetscCall(VecGetArrayRead(v, &values));
  for (PetscInt i = first; i < end; i++) CheckClose(values[i - first], x[i], 0);
  PetscCall(VecRestoreArrayRead(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const PetscInt64 high = (PetscInt64)1 << 32;
  DM               da;
  Vec              v, natural;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRandomFill(5, FATHOM_STREAM_NOISE, 2, 0, N, x));
  PetscCall(CheckDistribution());
  PetscCall(CheckValues(5, FATHOM_STREAM_NOISE, 2));
  PetscCall(CheckIndependent(6, FATHOM_STREAM_NOISE, 2, 0));
  PetscCall(CheckIndependent(5 + high, FATHOM_STREAM_NOISE, 2, 0));
  PetscCall(CheckIndependent(5, FATHOM_STREAM_PROBE, 2, 0));
  PetscCall(CheckIndependent(5, FATHOM_STREAM_NOISE, 3, 0));
  PetscCall(CheckIndependent(5, FATHOM_STREAM_NOISE, 2, 1));
  PetscCall(CheckIndependent(5, FATHOM_STREAM_NOISE, 2, high));
  PetscCall(FathomRandomFill(5, FATHOM_STREAM_NOISE, 2, 777, 3, y));
  for (PetscInt i = 0; i < 3; i++) CheckClose(y[i], x[777 + i], 0);

  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX, 9, 4, PETSC_DECIDE, 1,
                         2, 1, NULL, NULL, &da));
  PetscCall(DMSetFromOptions(da));
  PetscCall(DMSetUp(da));
  PetscCall(DMCreateGlobalVector(da, &v));
  PetscCall(DMDACreateNaturalVector(da, &natural));
  PetscCall(FathomRandomFillVec(5, FATHOM_STREAM_NOISE, 2, NULL, v));
  PetscCall(CheckEntries(v));
  PetscCall(FathomRandomFillVec(5, FATHOM_STREAM_NOISE, 2, da, v));
  PetscCall(DMDAGlobalToNaturalBegin(da, v, INSERT_VALUES, natural));
  PetscCall(DMDAGlobalToNaturalEnd(da, v, INSERT_VALUES, natural));
  PetscCall(CheckEntries(natural));
  PetscCall(VecDestroy(&natural));
  PetscCall(VecDestroy(&v));
  PetscCall(DMDestroy(&da));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST plain ranks=1,3
// TEST kokkos ranks=2 requires=kokkos : -dm_vec_type kokkos
