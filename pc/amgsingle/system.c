/* Fits the parameters for systems to a matrix, within what hypre's interpolations can hold. */
#include "pc/amgsingle/system.h"
#include "src/linalg/orthonormal.h"

/* hypre has fixed arrays for the components of a node in variants 2 and 3, and for the vectors in variant 3. */
static const PetscInt room = 3;

static PetscErrorCode SetComponent_Private(Vec v, PetscInt component, PetscInt components)
{
  PetscScalar *values;
  PetscInt     m;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(v, &m));
  PetscCall(VecGetArrayWrite(v, &values));
  for (PetscInt i = 0; i < m; i++) values[i] = i % components == component;
  PetscCall(VecRestoreArrayWrite(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A basis of the near null space without each component's constant, which BoomerAMG interpolates by itself. */
static PetscErrorCode CreateRotations_Private(PC pc, PetscInt components, PetscInt *count, Vec *rotations[])
{
  MatNullSpace space;
  Mat          A, P;
  const Vec   *given = NULL;
  PetscInt     n     = 0;
  Vec         *all;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(pc, &A, &P));
  PetscCall(MatGetNearNullSpace(P, &space));
  if (!space) PetscCall(MatGetNearNullSpace(A, &space));
  if (space) PetscCall(MatNullSpaceGetVecs(space, NULL, &n, &given));
  if (!n) PetscFunctionReturn(PETSC_SUCCESS);
  n += components;
  PetscCall(PetscMalloc1(n, &all));
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(VecDuplicate(given[0], &all[i]));
    PetscCall(i < components ? SetComponent_Private(all[i], i, components) : VecCopy(given[i - components], all[i]));
  }
  PetscCall(Orthonormalize_Internal(PETSC_FALSE, &n, all));
  for (PetscInt i = 0; i < components; i++) PetscCall(VecDestroy(&all[i]));
  *count = n - components;
  PetscCall(PetscArraymove(all, all + components, *count));
  *rotations = all;
  if (!*count) PetscCall(PetscFree(*rotations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AMGFitSystem(PC pc, AMGParameters *parameters, PetscInt *nVectors, Vec *vectors[])
{
  const MPI_Comm comm       = PetscObjectComm((PetscObject)pc);
  PetscReal     *value      = parameters->value;
  const PetscInt variant    = (PetscInt)value[AMG_VEC_INTERP_VARIANT];
  PetscInt       components = (PetscInt)value[AMG_NUMFUNCTIONS], m;
  Mat            P;

  PetscFunctionBegin;
  *nVectors = 0;
  *vectors  = NULL;
  PetscCall(PCGetOperators(pc, NULL, &P));
  if (!components) PetscCall(MatGetBlockSize(P, &components));
  value[AMG_NUMFUNCTIONS] = components;
  PetscCall(MatGetLocalSize(P, &m, NULL));
  PetscCall(CheckAllRanks(comm, PETSC_ERR_ARG_SIZ,
                          m % components ? "numfunctions does not divide the rows of every rank" : NULL));
  if (components == 1) value[AMG_NODAL_COARSEN] = value[AMG_INTERP_REFINE] = 0;
  else if (variant) PetscCall(CreateRotations_Private(pc, components, nVectors, vectors));
  if (!*nVectors) value[AMG_VEC_INTERP_VARIANT] = 0;
  else if ((variant > 1 && components > room) || (variant == 3 && *nVectors > room)) {
    PetscCall(VecDestroyVecs(*nVectors, vectors));
    SETERRQ(comm, PETSC_ERR_SUP,
            "vec_interp_variant %" PetscInt_FMT " has no room in hypre for %" PetscInt_FMT
            " unknowns a node with %" PetscInt_FMT
            " vectors of the near null space beside their constants: use variant 1",
            variant, components, *nVectors);
  }
  /* Both take the component of a coarse row from its number. */
  if ((*nVectors || value[AMG_INTERP_REFINE]) && !value[AMG_NODAL_COARSEN]) value[AMG_NODAL_COARSEN] = 4;
  PetscFunctionReturn(PETSC_SUCCESS);
}
