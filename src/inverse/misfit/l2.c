/* The misfit of a whole field, in the L2 norm over cells or faces. */
#include "src/inverse/misfit/misfitimpl.h"
#include <petscfe.h>

typedef struct {
  Mat W; /* the mass matrix of the region */
  Vec work;
} Misfit_L2;

static PetscErrorCode FathomMisfitSetUp_L2(FathomMisfit misfit)
{
  PetscFunctionBegin;
  PetscCheck(((Misfit_L2 *)misfit->data)->W, misfit->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "A misfit of type l2 needs FathomMisfitSetL2() or FathomMisfitSetBoundaryL2()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitEvaluate_L2(FathomMisfit misfit, Vec z, PetscReal *cost)
{
  Misfit_L2 *l2 = misfit->data;

  return MisfitWeigh(l2->W, &l2->work, z, cost);
}

static PetscErrorCode FathomMisfitWeight_L2(FathomMisfit misfit, PetscReal *weight)
{
  PetscFunctionBegin;
  PetscCall(VecSet(misfit->work, 1));
  PetscCall(FathomMisfitEvaluate_L2(misfit, misfit->work, weight));
  *weight *= 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitExpand_L2(FathomMisfit misfit, FathomSaddle saddle, PetscInt state)
{
  Mat W;

  PetscFunctionBegin;
  if (misfit->B || misfit->sigmas) PetscCall(SaddleRefuse(saddle, "an L2 misfit has an operator or uneven noise"));
  if (SaddleIsRefused(saddle)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatConvert(((Misfit_L2 *)misfit->data)->W, MATAIJ, MAT_INITIAL_MATRIX, &W));
  PetscCall(SaddleAddMat(saddle, FATHOM_SADDLE_H, 0.5 / PetscSqr(misfit->noise), W, state, state));
  PetscCall(MatDestroy(&W));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitCoarsen_L2(FathomMisfit misfit, FathomMisfit coarse)
{
  return PetscObjectReference((PetscObject)(((Misfit_L2 *)coarse->data)->W = ((Misfit_L2 *)misfit->data)->W));
}

static PetscErrorCode FathomMisfitReset_L2(FathomMisfit misfit)
{
  Misfit_L2 *l2 = misfit->data;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&l2->W));
  PetscCall(VecDestroy(&l2->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FathomMisfitDestroy_L2(FathomMisfit misfit)
{
  PetscFunctionBegin;
  PetscCall(FathomMisfitReset_L2(misfit));
  PetscCall(PetscFree(misfit->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitCreate_L2(FathomMisfit misfit)
{
  *misfit->ops = (FathomMisfitOps){.setup    = FathomMisfitSetUp_L2,
                                   .reset    = FathomMisfitReset_L2,
                                   .evaluate = FathomMisfitEvaluate_L2,
                                   .weight   = FathomMisfitWeight_L2,
                                   .expand   = FathomMisfitExpand_L2,
                                   .coarsen  = FathomMisfitCoarsen_L2,
                                   .destroy  = FathomMisfitDestroy_L2};
  return PetscCalloc(sizeof(Misfit_L2), &misfit->data);
}

static PetscErrorCode SetL2(FathomMisfit misfit, PetscBool boundary, const char label[], PetscInt nIds,
                            const PetscInt ids[], PetscInt nWeights, const PetscReal weights[])
{
  const MPI_Comm comm = misfit->hdr.comm;
  FathomForm     form, mass;
  PetscObject    fe;
  PetscInt       nComponents;
  PetscBool      some = !nWeights;
  DM             state;
  Mat            W;
  Vec            data;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscCall(MisfitGetForm(misfit, &form, &state));
  PetscCall(DMGetField(state, 0, NULL, &fe));
  PetscCall(PetscFEGetNumComponents((PetscFE)fe, &nComponents));
  PetscCheck(FathomDensityMass(nComponents), comm, PETSC_ERR_SUP,
             "An L2 misfit takes a state of 1 to 3 components, not %" PetscInt_FMT, nComponents);
  PetscCheck(!nWeights || nWeights == nComponents, comm, PETSC_ERR_ARG_SIZ,
             "There are %" PetscInt_FMT " weights for a state of %" PetscInt_FMT " components", nWeights, nComponents);
  for (PetscInt c = 0; c < nWeights; c++) {
    PetscCheck(weights[c] == 0 || IsPositive(weights[c]), comm, PETSC_ERR_ARG_OUTOFRANGE,
               "The weight of component %" PetscInt_FMT " must be finite and not negative, but is %g", c,
               (double)weights[c]);
    if (weights[c] > 0) some = PETSC_TRUE;
  }
  PetscCheck(some, comm, PETSC_ERR_ARG_OUTOFRANGE, "All weights are zero");
  PetscCall(MisfitImplyType(misfit, FATHOMMISFITL2));
  PetscCall(FathomFormCreate(comm, &mass));
  PetscCall(FathomFormSetDMs(mass, state, NULL));
  PetscCall((boundary ? FathomFormAddBoundaryDensity : FathomFormAddDensity)(mass, FathomDensityMass(nComponents),
                                                                             label, nIds, ids, nWeights, weights));
  PetscCall(FathomFormCreateMatrix(mass, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &W));
  PetscCall(DMCreateGlobalVector(state, &data));
  PetscCall(FathomFormComputeBlock(mass, FATHOM_BLOCK_JACOBIAN, data, NULL, NULL, W));
  PetscCall(FathomFormDestroy(&mass));
  PetscCall(MisfitDropData(misfit));
  misfit->kind =
    boundary ? "values of a field, in the L2 norm over faces" : "values of a field, in the L2 norm over cells";
  ((Misfit_L2 *)misfit->data)->W = W;
  PetscCall(MisfitTakeData(misfit, data, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetL2 - Makes a misfit the integral over cells of w (u - d)^2 / (2 sigma^2), summed over the components

  Collective

  Input Parameters:
+ misfit   - the misfit, whose PDE has a form
. label    - the name of a label of cells, or `NULL` for all cells
. nIds     - the number of its values
. ids      - the values
. nWeights - the number of components of the state, at most 3; or 0 for weights of 1
- weights  - w for each component; 0 leaves one unobserved

  Level: intermediate

  Note:
  The data d are a global vector of the state, and must be filled before an inversion: use that of `FathomMisfitGetData()`. At constrained dofs d
  equals the Dirichlet values. Sigma is that of `FathomMisfitSetNoise()`.

.seealso: `FathomMisfit`, `FathomMisfitSetPDE()`, `FathomMisfitSetBoundaryL2()`
@*/
PetscErrorCode FathomMisfitSetL2(FathomMisfit misfit, const char label[], PetscInt nIds, const PetscInt ids[],
                                 PetscInt nWeights, const PetscReal weights[])
{
  return SetL2(misfit, PETSC_FALSE, label, nIds, ids, nWeights, weights);
}

/*@
  FathomMisfitSetBoundaryL2 - As `FathomMisfitSetL2()`, with the integral over faces of the boundary

  Collective

  Input Parameters:
+ misfit   - the misfit, whose PDE has a form
. label    - the name of a label of faces, such as "Face Sets", or `NULL` for the whole boundary
. nIds     - the number of its values
. ids      - the values
. nWeights - the number of components of the state, at most 3; or 0 for weights of 1
- weights  - a weight for each component

  Level: intermediate

  Note:
  The data are a whole state, of which only the values on those faces count.

.seealso: `FathomMisfit`, `FathomMisfitSetL2()`
@*/
PetscErrorCode FathomMisfitSetBoundaryL2(FathomMisfit misfit, const char label[], PetscInt nIds, const PetscInt ids[],
                                         PetscInt nWeights, const PetscReal weights[])
{
  return SetL2(misfit, PETSC_TRUE, label, nIds, ids, nWeights, weights);
}
