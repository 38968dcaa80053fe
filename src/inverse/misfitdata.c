/* FathomMisfit: the kinds of data. */
#include "src/inverse/misfit.h"

PetscErrorCode FathomMisfitDropData(FathomMisfit misfit)
{
  Vec *vecs[] = {&misfit->offsets, &misfit->sigmas, &misfit->data, &misfit->work, &misfit->weighted};

  PetscFunctionBegin;
  misfit->dim   = 0;
  misfit->blank = 0;
  PetscCall(FathomObservationsReset(&misfit->points));
  PetscCall(MatDestroy(&misfit->B));
  PetscCall(MatDestroy(&misfit->W));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vecs); i++) PetscCall(VecDestroy(vecs[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The new state makes PETSc forget that the norm is 0, so that VecZeroEntries() counts as filling the data. */
static PetscErrorCode AwaitData(FathomMisfit misfit)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectStateIncrease((PetscObject)misfit->data));
  PetscCall(PetscObjectStateGet((PetscObject)misfit->data, &misfit->blank));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitCheckFilled(FathomMisfit misfit)
{
  PetscObjectState state;
  PetscBool        filled;

  PetscFunctionBegin;
  if (!misfit->blank) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectStateGet((PetscObject)misfit->data, &state));
  filled = state != misfit->blank;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &filled, 1, MPI_C_BOOL, MPI_LOR, misfit->hdr.comm));
  PetscCheck(filled, misfit->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "The misfit has no data: fill the vector of FathomMisfitGetData(), with VecZeroEntries() if zeros are "
             "meant, or let a study make synthetic ones with -synthetic_replace");
  misfit->blank = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `to` is the address of a pointer, which stays NULL if `from` is. */
static PetscErrorCode Duplicate(const void *from, size_t bytes, void *to)
{
  PetscFunctionBegin;
  if (!from) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc(bytes, to));
  PetscCall(PetscMemcpy(*(void **)to, from, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyPoints(const FathomObservations *from, PetscInt dim, FathomObservations *to)
{
  const size_t n = (size_t)from->n;

  PetscFunctionBegin;
  *to = (FathomObservations){.n = from->n, .hasSigmas = from->hasSigmas};
  PetscCall(Duplicate(from->x, n * dim * sizeof(PetscReal), &to->x));
  PetscCall(Duplicate(from->components, n * sizeof(PetscInt), &to->components));
  PetscCall(Duplicate(from->hasSigmas ? from->sigmas : NULL, n * sizeof(PetscReal), &to->sigmas));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomMisfitGetForm(FathomMisfit misfit, FathomForm *form, DM *state)
{
  PetscFunctionBegin;
  *form  = NULL;
  *state = NULL;
  if (misfit->pde) PetscCall(FathomPDEGetForm(misfit->pde, form));
  if (*form) PetscCall(FathomFormGetDMs(*form, state, NULL));
  PetscCheck(
    *state, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_WRONGSTATE,
    "These data need a mesh: call FathomMisfitSetPDE() first, with a PDE whose form has its DMs. For a PDE with "
    "callbacks use FathomMisfitSetOperator()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetObservations - Sets the points and the data, in place of any before

  Collective

  Input Parameters:
+ misfit       - the misfit
- observations - this rank's share of them, which may be all or none; they are copied

  Options Database Key:
. -obs_file path - reads them with `FathomObservationsLoadColumns()`

  Level: beginner

.seealso: `FathomMisfit`, `FathomObservations`, `FathomMisfitSetNoise()`
@*/
PetscErrorCode FathomMisfitSetObservations(FathomMisfit misfit, const FathomObservations *observations)
{
  FathomForm form;
  DM         state;
  Vec        boundary, offsets;
  Mat        B;
  char       fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscAssertPointer(observations, 2);
  for (PetscInt i = 0; i < observations->n && !fault[0]; i++) {
    if (PetscIsInfOrNanReal(observations->values[i]))
      PetscCall(PetscSNPrintf(fault, sizeof(fault), "The value of observation %" PetscInt_FMT " is not finite", i));
    else if (observations->hasSigmas && !FathomIsPositive(observations->sigmas[i]))
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "The sigma of observation %" PetscInt_FMT " must be positive, not %g", i,
                              (double)observations->sigmas[i]));
  }
  PetscCall(FathomCheckAllRanks(PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_OUTOFRANGE, fault));
  PetscCall(FathomMisfitGetForm(misfit, &form, &state));
  PetscCall(FathomFormGetBoundaryValues(form, &boundary));
  PetscCall(FathomPointsCreateInterpolation(state, observations->n, observations->x, observations->components, boundary,
                                            &B, &offsets));
  PetscCall(FathomMisfitDropData(misfit));
  PetscCall(DMGetCoordinateDim(state, &misfit->dim));
  PetscCall(CopyPoints(observations, misfit->dim, &misfit->points));
  misfit->kind    = "values at points";
  misfit->B       = B;
  misfit->offsets = offsets;
  PetscCall(FathomPointsCreateVec(B, observations->n, observations->values, &misfit->data));
  if (observations->hasSigmas)
    PetscCall(FathomPointsCreateVec(B, observations->n, observations->sigmas, &misfit->sigmas));
  PetscCall(VecDuplicate(misfit->data, &misfit->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomMisfitGetPoints - Gets where a misfit's observations were made

  Not Collective

  Input Parameter:
. misfit - the misfit

  Output Parameters:
+ dim    - the coordinates of a point, or 0 if the data are not values at points
- points - the share that this rank gave, without the values; the misfit owns it

  Level: advanced

.seealso: `FathomMisfit`, `FathomMisfitSetObservations()`, `FathomMisfitGetData()`
@*/
PetscErrorCode FathomMisfitGetPoints(FathomMisfit misfit, PetscInt *dim, const FathomObservations **points)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscAssertPointer(dim, 2);
  PetscAssertPointer(points, 3);
  *dim    = misfit->dim;
  *points = &misfit->points;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomMisfitSetOperator - Sets data that observe the product of a matrix with the state, in place of any before

  Collective

  Input Parameters:
+ misfit - the misfit, which needs no PDE
. B      - the matrix, which is referenced; it needs `MatMult()` and `MatMultTranspose()`
. data   - a value for each row, which are copied; or `NULL`, to fill the vector of `FathomMisfitGetData()` later
- sigmas - a standard deviation for each row, or `NULL` for that of `FathomMisfitSetNoise()`; they are copied

  Level: intermediate

  Note:
  The columns of `B` are the entries of a global vector of the state, which holds no Dirichlet values of a `DM`.

.seealso: `FathomMisfit`, `FathomMisfitGetData()`, `FathomPDESetCallbacks()`
@*/
PetscErrorCode FathomMisfitSetOperator(FathomMisfit misfit, Mat B, Vec data, Vec sigmas)
{
  PetscBool finite = PETSC_TRUE;
  PetscReal least  = 1;
  Vec       own[2] = {NULL, NULL};

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscValidHeaderSpecific(B, MAT_CLASSID, 2);
  if (data) PetscCall(FathomVecIsFinite(data, &finite));
  PetscCheck(finite, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_OUTOFRANGE, "The data must be finite");
  if (sigmas) {
    PetscCall(FathomVecIsFinite(sigmas, &finite));
    PetscCall(VecMin(sigmas, NULL, &least));
  }
  PetscCheck(finite && least > 0, PetscObjectComm((PetscObject)misfit), PETSC_ERR_ARG_OUTOFRANGE,
             "Every sigma must be positive and finite");
  /* The arguments may be the misfit's own, so they are copied before those are dropped. */
  for (int i = 0; i < (sigmas ? 2 : 1); i++) {
    const Vec given = i ? sigmas : data;

    PetscCall(MatCreateVecs(B, NULL, &own[i]));
    if (!given) continue;
    PetscCall(FathomVecCheckLike(given, i ? "The vector of sigmas" : "The vector of data", own[i], "a column of B"));
    PetscCall(VecCopy(given, own[i]));
  }
  PetscCall(PetscObjectReference((PetscObject)B));
  PetscCall(FathomMisfitDropData(misfit));
  misfit->kind   = "products with the rows of a matrix";
  misfit->B      = B;
  misfit->data   = own[0];
  misfit->sigmas = own[1];
  if (!data) PetscCall(AwaitData(misfit));
  PetscCall(VecDuplicate(misfit->data, &misfit->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetL2(FathomMisfit misfit, PetscBool boundary, const char label[], PetscInt nIds,
                            const PetscInt ids[], PetscInt nWeights, const PetscReal weights[])
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)misfit);
  FathomForm     form, mass;
  PetscInt       dim, nComponents;
  PetscBool      some = !nWeights;
  DM             state;
  Mat            W;
  Vec            data;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(misfit, FATHOM_MISFIT_CLASSID, 1);
  PetscCall(FathomMisfitGetForm(misfit, &form, &state));
  PetscCall(DMGetDimension(state, &dim));
  PetscCall(FathomFormGetNumComponents(form, dim, &nComponents, &(PetscInt){0}));
  PetscCheck(FathomDensityMass(nComponents), comm, PETSC_ERR_SUP,
             "An L2 misfit takes a state of 1 to 3 components, not %" PetscInt_FMT, nComponents);
  PetscCheck(!nWeights || nWeights == nComponents, comm, PETSC_ERR_ARG_SIZ,
             "There are %" PetscInt_FMT " weights for a state of %" PetscInt_FMT " components", nWeights, nComponents);
  for (PetscInt c = 0; c < nWeights; c++) {
    PetscCheck(weights[c] == 0 || FathomIsPositive(weights[c]), comm, PETSC_ERR_ARG_OUTOFRANGE,
               "The weight of component %" PetscInt_FMT " must be finite and not negative, but is %g", c,
               (double)weights[c]);
    if (weights[c] > 0) some = PETSC_TRUE;
  }
  PetscCheck(some, comm, PETSC_ERR_ARG_OUTOFRANGE, "All weights are zero");
  PetscCall(FathomFormCreate(comm, &mass));
  PetscCall(FathomFormSetDMs(mass, state, NULL));
  PetscCall((boundary ? FathomFormAddBoundaryDensity : FathomFormAddDensity)(mass, FathomDensityMass(nComponents),
                                                                             label, nIds, ids, nWeights, weights));
  PetscCall(FathomFormCreateMatrix(mass, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &W));
  PetscCall(DMCreateGlobalVector(state, &data));
  PetscCall(FathomFormComputeBlock(mass, FATHOM_BLOCK_JACOBIAN, data, NULL, NULL, W));
  PetscCall(FathomFormDestroy(&mass));
  PetscCall(FathomMisfitDropData(misfit));
  misfit->kind =
    boundary ? "values of a field, in the L2 norm over faces" : "values of a field, in the L2 norm over cells";
  misfit->W    = W;
  misfit->data = data;
  PetscCall(AwaitData(misfit));
  PetscCall(VecDuplicate(data, &misfit->work));
  PetscCall(VecDuplicate(data, &misfit->weighted));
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
