/* FathomPrior: matrices that are assembled on its DM, or given by the caller. */
#include "src/prior/interface/prior.h"
#include "src/fem/geometry.h"
#include "mat/form/form.h"
#include "src/fem/numbering.h"

/* Below this share of its diagonal, rounding leaves K's action on constants fewer than three digits. */
static const PetscReal leastMass = 1e-13;

static PetscInt QuadratureDegree(FathomPrior prior, FathomSpace space)
{
  return prior->parts->mass.quadratureDegree == PETSC_DETERMINE ? 2 * space->element.degree + 1
                                                                : prior->parts->mass.quadratureDegree;
}

static PetscErrorCode VecIsKokkos(Vec v, PetscBool *kokkos)
{
  return PetscObjectTypeCompareAny((PetscObject)v, kokkos, VECSEQKOKKOS, VECMPIKOKKOS, "");
}

PetscErrorCode MatFollowVec_Internal(Mat *A, Vec like)
{
  PetscBool kokkos;

  PetscFunctionBegin;
  PetscCall(VecIsKokkos(like, &kokkos));
  if (kokkos) PetscCall(MatConvert(*A, MATAIJKOKKOS, MAT_INPLACE_MATRIX, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorGetMatType(FathomPrior prior, FathomForm form, MatType *type)
{
  PetscBool kokkos;

  PetscFunctionBegin;
  PetscCall(VecIsKokkos(prior->mean, &kokkos));
  *type = kokkos && form->state == prior->dm ? MATAIJKOKKOS : MATAIJ;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorGetRows(Mat A, Vec *sums, Vec *diagonal)
{
  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, diagonal, sums));
  PetscCall(VecSet(*diagonal, 1));
  PetscCall(MatMult(A, *diagonal, *sums));
  PetscCall(MatGetDiagonal(A, *diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorCheckDefinite(Mat A, const char name[])
{
  Vec       sums, diagonal;
  PetscReal total, trace, least;

  PetscFunctionBegin;
  PetscCall(PriorGetRows(A, &sums, &diagonal));
  PetscCall(VecSum(sums, &total));
  PetscCall(VecSum(diagonal, &trace));
  PetscCall(VecMin(diagonal, NULL, &least));
  PetscCall(VecDestroy(&sums));
  PetscCall(VecDestroy(&diagonal));
  PetscCheck(least > 0 && IsPositive(trace) && !PetscIsInfOrNanReal(total), PetscObjectComm((PetscObject)A),
             PETSC_ERR_ARG_WRONG, "The prior's %s must have finite entries and a positive diagonal", name);
  PetscCheck(total >= leastMass * trace, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONG,
             "The prior's %s is singular to rounding: its entries sum to %.2g of its trace, and the limit is %g. Raise "
             "delta, shorten the correlation length, or add the Robin term",
             name, (double)(total / trace), (double)leastMass);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSymmetric(Mat A, const char name[])
{
  Vec       probes[2], product;
  PetscReal cross[2], size;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &probes[0], &probes[1]));
  PetscCall(VecDuplicate(probes[0], &product));
  for (int k = 0; k < 2; k++) PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_PROBE, k, NULL, probes[k]));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatMult(A, probes[k], product));
    PetscCall(VecDot(product, probes[1 - k], &cross[k]));
  }
  PetscCall(VecNorm(product, NORM_2, &size));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&probes[k]));
  PetscCall(VecDestroy(&product));
  PetscCheck(PetscAbsReal(cross[0] - cross[1]) <= 1e-9 * size, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONG,
             "The prior's %s is not symmetric", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorCheckGiven(FathomPrior prior)
{
  const char *const names[] = {"operator K", "mass matrix M"};

  PetscFunctionBegin;
  PetscCheck(!prior->parts->matern.hasCoefficients && !PriorVaries(prior) && !prior->parts->matern.nAnisotropy &&
               prior->parts->matern.robin != PETSC_BOOL3_TRUE,
             PriorComm(prior), PETSC_ERR_ARG_INCOMP,
             "A prior that is given its operators takes no coefficients, correlation, anisotropy or Robin term");
  for (int k = 0; k < 2; k++) {
    PetscInt m, n, expected;

    PetscCall(MatGetLocalSize(prior->given[k], &m, &n));
    PetscCall(VecGetLocalSize(prior->mean, &expected));
    PetscCall(CheckAllRanks(PriorComm(prior), PETSC_ERR_ARG_SIZ,
                            m == expected && n == expected
                              ? NULL
                              : "The prior's K and M must be square, with the local sizes of its vectors"));
    PetscCall(PriorCheckDefinite(prior->given[k], names[k]));
    PetscCall(CheckSymmetric(prior->given[k], names[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorAssembleScalar(FathomForm form, const FathomHelmholtz *helmholtz, MatType type, Mat *A)
{
  PetscReal constants[10] = {helmholtz->mass};
  DM        dm;
  Vec       zero;

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(&constants[1], helmholtz->stiffness, 9));
  PetscCall(FathomFormSetConstants(form, 10, constants));
  PetscCall(FathomFormGetDMs(form, &dm, NULL));
  PetscCall(SpaceCreateVec(dm, &zero));
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, type, A));
  PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, zero, NULL, NULL, *A));
  PetscCall(VecDestroy(&zero));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The space of one component, without constraints. */
static PetscErrorCode CreateScalarDM(DM dm, const FathomElement *element, DM *scalar)
{
  FathomSpace space;
  PetscFE     fe;

  PetscFunctionBegin;
  PetscCall(DMClone(dm, scalar));
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, element->dim, 1, element->shape, element->degree,
                                        PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(*scalar, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*scalar));
  PetscCall(SpaceGet(*scalar, &space));
  for (PetscInt i = 0; i < element->nNodes * element->dim; i++)
    PetscCheck(PetscAbsReal(space->element.nodes[i] - element->nodes[i]) < PETSC_SMALL, space->comm, PETSC_ERR_SUP,
               "A prior with several components needs the default nodes of PETSc's Lagrange elements");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix that picks a component out of a global Vec of `space`. */
static PetscErrorCode CreateSelection(FathomSpace scalar, FathomSpace space, PetscInt component, Mat *E)
{
  PetscFunctionBegin;
  PetscCall(
    MatCreateAIJ(space->comm, scalar->nOwned, space->nOwned, PETSC_DETERMINE, PETSC_DETERMINE, 1, NULL, 0, NULL, E));
  for (PetscInt cell = 0; cell < space->nCells; cell++) {
    for (PetscInt i = 0; i < space->element.nNodes; i++)
      PetscCall(MatSetValue(*E, SpaceGlobalIndex(scalar, SpaceDof(scalar, cell, 0, i)),
                            SpaceGlobalIndex(space, SpaceDof(space, cell, component, i)), 1, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*E, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*E, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds a component's matrix to *sum, which may be NULL. No entries couple the components. */
static PetscErrorCode AddComponent(Mat A, Mat selection, Mat *sum)
{
  Mat part = A;

  PetscFunctionBegin;
  if (!A) PetscFunctionReturn(PETSC_SUCCESS);
  if (selection) {
    PetscCall(MatPtAP(A, selection, MAT_INITIAL_MATRIX, 1, &part));
    PetscCall(MatProductClear(part));
  } else PetscCall(PetscObjectReference((PetscObject)A));
  if (*sum) {
    PetscCall(MatAXPY(*sum, 1, part, DIFFERENT_NONZERO_PATTERN));
    PetscCall(MatDestroy(&part));
  } else *sum = part;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorCreateForm(FathomPrior prior, FathomForm *form)
{
  FathomSpace         space;
  const FathomGroups *faces;
  DM                  scalar = prior->dm;
  PetscInt            n;

  PetscFunctionBegin;
  PetscCall(SpaceGet(prior->dm, &space));
  n = space->element.nComponents;
  PetscCheck(n <= FATHOM_PRIOR_MAX_COMPONENTS, space->comm, PETSC_ERR_SUP,
             "A prior has at most %d components, not %" PetscInt_FMT, FATHOM_PRIOR_MAX_COMPONENTS, n);
  PetscCheck(prior->parts->matern.nNamed <= n, space->comm, PETSC_ERR_ARG_INCOMP,
             "The prior has coefficients for %" PetscInt_FMT " components, but its DM has %" PetscInt_FMT,
             prior->parts->matern.nNamed, n);
  PetscCheck(QuadratureDegree(prior, space) >= 2 * space->element.degree, space->comm, PETSC_ERR_ARG_INCOMP,
             "The prior's mass matrix needs a quadrature degree of at least %" PetscInt_FMT ", not %" PetscInt_FMT,
             2 * space->element.degree, prior->parts->mass.quadratureDegree);
  if (n > 1) PetscCall(CreateScalarDM(prior->dm, &space->element, &scalar));
  PetscCall(FathomFormCreate(space->comm, form));
  PetscCall(FathomFormSetDMs(*form, scalar, NULL));
  PetscCall(DMGetFaces_Internal(prior->dm, &faces));
  PetscCall(FathomFormSetDensity(*form, faces ? FathomDensityPriorSurface : FathomDensityHelmholtz));
  if (faces) {
    (*form)->integrals->domain = FATHOM_ON_BOUNDARY;
    PetscCall(GroupsSet(faces->label, faces->n, faces->ids, &(*form)->integrals->groups));
  }
  PetscCall(FathomFormSetQuadratureDegree(*form, QuadratureDegree(prior, space)));
  if (n > 1) PetscCall(DMDestroy(&scalar));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PriorAssemble(FathomPrior prior, FathomComponentFn *component, Mat *first, Mat *second)
{
  Mat        *results[] = {first, second}, selection = NULL;
  FathomSpace space, scalarSpace;
  FathomForm  form;
  DM          scalar;

  PetscFunctionBegin;
  PetscCall(PriorCreateForm(prior, &form));
  PetscCall(FathomFormGetDMs(form, &scalar, NULL));
  PetscCall(SpaceGet(prior->dm, &space));
  PetscCall(SpaceGet(scalar, &scalarSpace));
  for (PetscInt c = 0; c < space->element.nComponents; c++) {
    Mat parts[2] = {NULL, NULL};

    PetscCall(component(prior, form, c, parts));
    if (space->element.nComponents > 1) PetscCall(CreateSelection(scalarSpace, space, c, &selection));
    for (int k = 0; k < 2; k++) {
      PetscCall(AddComponent(parts[k], selection, results[k]));
      PetscCall(MatDestroy(&parts[k]));
    }
    PetscCall(MatDestroy(&selection));
  }
  for (int k = 0; k < 2 && results[k] && *results[k]; k++) {
    PetscCall(MatFollowVec_Internal(results[k], prior->mean));
    PetscCall(MatSetOption(*results[k], MAT_SPD, PETSC_TRUE));
  }
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}
