/* FathomMisfit: the same data on a coarser mesh. */
#include "src/fem/locate.h"
#include "src/inverse/misfit/misfitimpl.h"
#include "src/parameter/parameter.h"

/* Does nothing unless the data are values at points that all lie in the coarse mesh. */
static PetscErrorCode Relocate(FathomMisfit misfit, FathomMisfit coarse)
{
  FathomObservations points = misfit->points;
  DM                 state;
  PetscReal         *references;
  PetscBool          inside = PETSC_FALSE, differences;

  PetscFunctionBegin;
  PetscCall(MisfitGetMesh(coarse, &state));
  if (misfit->dim) PetscCall(LocateAllPoints(state, points.n, points.x, &inside));
  PetscCall(PetscMalloc1((size_t)points.n * misfit->dim, &references));
  for (PetscInt i = 0; i < points.n * misfit->dim; i++)
    references[i] = RowReference(&points, misfit->dim, i / misfit->dim) ? points.references[i] : points.x[i];
  PetscCallMPI(
    MPIU_Allreduce(&(PetscBool){points.references != NULL}, &differences, 1, MPI_C_BOOL, MPI_LOR, misfit->hdr.comm));
  if (inside && differences) PetscCall(LocateAllPoints(state, points.n, references, &inside));
  PetscCall(PetscFree(references));
  if (!inside) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscCalloc1(points.n, &points.values));
  PetscCall(FathomMisfitSetObservations(coarse, &points));
  PetscCall(PetscFree(points.values));
  PetscCall(VecCopy(misfit->measured, coarse->measured));
  if (misfit->sigmas) PetscCall(VecCopy(misfit->sigmas, coarse->sigmas));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Observes the interpolated state. That leaves out the Dirichlet values, for which the offsets have yet to make up. */
static PetscErrorCode Compose(FathomMisfit misfit, Mat T, FathomMisfit coarse)
{
  Mat B = T;

  PetscFunctionBegin;
  if (misfit->B) {
    VecType type;

    PetscCall(MatCreateComposite(misfit->hdr.comm, 2, (Mat[]){T, misfit->B}, &B));
    PetscCall(MatCompositeSetType(B, MAT_COMPOSITE_MULTIPLICATIVE));
    PetscCall(VecGetType(misfit->measured, &type));
    PetscCall(MatSetVecType(B, type));
  }
  PetscCall(FathomMisfitSetOperator(coarse, B, misfit->measured, misfit->sigmas));
  if (misfit->B) PetscCall(MatDestroy(&B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MisfitCoarsen(FathomMisfit misfit, FathomPDE pde, FathomCoarsening *coarsening, FathomPDE coarsePDE,
                             FathomMisfit *coarse)
{
  FathomParameter parameter = NULL;

  PetscFunctionBegin;
  *coarse = NULL;
  if (misfit->data && !misfit->ops->coarsen) coarsening->whyNot = "the type of a misfit cannot be copied";
  if (misfit->parameter) PetscCall(ParameterCoarsen(misfit->parameter, coarsening, &parameter));
  if (!parameter && !coarsePDE) coarsening->whyNot = "a misfit observes neither a state nor a block";
  if (coarsening->whyNot) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomMisfitCreate(misfit->hdr.comm, coarse));
  PetscCall(parameter ? FathomMisfitSetParameter(*coarse, parameter, misfit->block)
                      : FathomMisfitSetPDE(*coarse, coarsePDE));
  if (misfit->noise > 0) PetscCall(FathomMisfitSetNoise(*coarse, misfit->noise));
  PetscCall(Relocate(misfit, *coarse));
  if (!(*coarse)->measured && (parameter || PDEIsStacked(pde) || PDEIsTransient(pde))) {
    coarsening->whyNot = "some data are not at points of the coarser mesh";
    PetscCall(FathomMisfitDestroy(coarse));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!(*coarse)->measured) {
    FathomForm form;
    DM         state;
    Mat        T;

    PetscCall(FathomPDEGetForm(pde, &form));
    PetscCall(FathomFormGetDMs(form, &state, NULL));
    PetscCall(CoarseningGetInterpolation(coarsening, state, &T));
    PetscCall(Compose(misfit, T, *coarse));
  }
  PetscCall(FathomMisfitSetUp(misfit));
  PetscCall(FathomMisfitSetType(*coarse, misfit->hdr.type_name));
  PetscTryTypeMethod(misfit, coarsen, *coarse);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool MisfitNeedsMatch(FathomMisfit coarse)
{
  return !coarse->dim;
}

PetscErrorCode MisfitMatch(FathomMisfit misfit, Vec u, FathomMisfit coarse, Vec coarseU)
{
  Vec offsets;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(coarse->measured, &offsets));
  PetscCall(FathomMisfitObserve(misfit, u, offsets));
  PetscCall(FathomMisfitObserve(coarse, coarseU, coarse->work));
  PetscCall(VecAXPY(offsets, -1, coarse->work));
  coarse->offsets = offsets;
  PetscCall(PetscObjectStateIncrease((PetscObject)coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}
