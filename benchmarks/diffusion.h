/* The operator of the inverse problem: diffusion with the conductivity exp(m), from Fathom's own kernels. */
#pragma once

#include <fathom.h>
#include "operators.h"

/* A sum of waves with random directions and phases, and lengths down to a third of the box. */
static inline PetscErrorCode RandomField(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                                         PETSC_UNUSED PetscInt nc, PetscScalar m[], void *seed)
{
  uint32_t state = *(uint32_t *)seed;

  m[0] = 0;
  for (PetscInt wave = 0; wave < 16; wave++) {
    PetscReal phase = 0;

    for (PetscInt d = 0; d <= dim; d++) {
      state = 1664525 * state + 1013904223;
      phase += (state / 2147483648.0 - 1) * (d < dim ? 12 * x[d] : PETSC_PI);
    }
    m[0] += PetscCosReal(phase);
  }
  return PETSC_SUCCESS;
}

/* The form on the space of the operator, with a linear parameter. */
static inline PetscErrorCode DiffusionCreate(const Operator *op, FathomForm *form)
{
  DM state, parameter;

  PetscFunctionBeginUser;
  PetscCall(OperatorCreateDM(PETSC_COMM_WORLD, op, &state));
  PetscCall(FathomDMCreateLagrange(state, "parameter", 1, 1, &parameter));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDMs(*form, state, parameter));
  PetscCall(FathomFormSetDensity(*form, FathomDensityDiffusion));
  PetscCall(FathomFormSetUp(*form));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* That field in the space of a DM, scaled so that its largest magnitude is `amplitude`. */
static inline PetscErrorCode CreateRandomField(DM dm, uint32_t seed, PetscReal amplitude, Vec *m)
{
  PetscSimplePointFn *field   = RandomField;
  void               *context = &seed;
  PetscReal           largest;

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, m));
  PetscCall(DMProjectFunction(dm, 0, &field, &context, INSERT_VALUES, *m));
  PetscCall(VecNorm(*m, NORM_INFINITY, &largest));
  PetscCall(VecScale(*m, amplitude / largest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills A with the Jacobian at a random field. */
static inline PetscErrorCode DiffusionCompute(FathomForm form, uint32_t seed, PetscReal amplitude, Mat A)
{
  DM  state, parameter;
  Vec u, m;

  PetscFunctionBeginUser;
  PetscCall(FathomFormGetDMs(form, &state, &parameter));
  PetscCall(DMCreateGlobalVector(state, &u));
  PetscCall(CreateRandomField(parameter, seed, amplitude, &m));
  PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, u, m, u, A));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Loads of either sign on about a hundred unknowns, as in an adjoint solve. */
static inline PetscErrorCode SetPointLoads(Vec b)
{
  PetscScalar *values;
  PetscInt     size, start, end;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(b, &size));
  PetscCall(VecGetOwnershipRange(b, &start, &end));
  PetscCall(VecGetArrayWrite(b, &values));
  for (PetscInt i = start; i < end; i++) values[i - start] = i % (size / 100 + 1) ? 0 : PetscCosReal(i);
  PetscCall(VecRestoreArrayWrite(b, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
