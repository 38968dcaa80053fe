/* FathomModel: its derivative in the space of its data. */
#include "src/inverse/model/data.h"
#include "src/linalg/bundle.h"
#include "src/linalg/many.h"
#include "src/linalg/range.h"
#include "src/prior/interface/prior.h"
#include <fathom/private/misfitimpl.h>

static FathomExperimentPoint Anchor(FathomModel model, PetscReal rtol)
{
  return (FathomExperimentPoint){model->points[FATHOM_ANCHOR].m, FATHOM_ANCHOR, FATHOM_NUM_POINTS, rtol};
}

PetscErrorCode ModelPriceGradients(FathomModel model, PetscReal *products, PetscInt *n)
{
  const FathomExperimentPoint at = Anchor(model, 0);

  PetscFunctionBegin;
  *products = 0;
  *n        = 0;
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    PetscReal own = INFINITY;

    PetscTryTypeMethod(model->experiments[e], price, &at, &own);
    *products = PetscMax(*products, own);
    if (!PetscIsInfReal(own)) *n += ExperimentCountData(model->experiments[e]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Predicts the data of each misfit, or weighs their changes. */
static PetscErrorCode Visit(FathomModel model, PetscBool weighs, PetscReal values[])
{
  const FathomExperimentPoint at = Anchor(model, 0);

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    for (PetscInt i = 0; i < model->experiments[e]->nMisfits; i++) {
      const FathomMisfit misfit = model->experiments[e]->misfits[i];
      Vec                u;

      PetscUseTypeMethod(model->experiments[e], getstate, &at, i, &u);
      PetscCall(weighs ? FathomMisfitSetHessianPoint(misfit, u) : FathomMisfitObserve(misfit, u, misfit->work));
      PetscCall(weighs ? MisfitWeighChanges(misfit, values) : VecGather_Internal(misfit->work, values));
      values += MisfitCountData(misfit);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelPredictData(FathomModel model, PetscReal values[])
{
  return Visit(model, PETSC_FALSE, values);
}

PetscErrorCode ModelWeighData(FathomModel model, PetscReal changes[])
{
  return Visit(model, PETSC_TRUE, changes);
}

PetscBool ModelHasFixedWeights(FathomModel model)
{
  for (PetscInt e = 0; e < model->nEntries; e++) {
    if (ModelMisfitOf(model, e)->ops->linearize) return PETSC_FALSE;
  }
  return PETSC_TRUE;
}

PetscErrorCode ModelObserve(FathomModel model, PetscReal rtol, Vec x, PetscReal changes[])
{
  const FathomExperimentPoint at = Anchor(model, rtol);

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nExperiments; changes += ExperimentCountData(model->experiments[e++])) {
    PetscBool converged = PETSC_TRUE;

    PetscUseTypeMethod(model->experiments[e], observe, &at, x, changes, &converged);
    if (!converged) changes[0] = INFINITY;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the product by J, it makes one with the Hessian. */
PetscErrorCode ModelSpread(FathomModel model, PetscReal rtol, const PetscReal weights[], Vec y)
{
  const FathomExperimentPoint at        = Anchor(model, rtol);
  PetscBool                   converged = PETSC_TRUE;

  PetscFunctionBegin;
  for (PetscInt e = 0; e < model->nExperiments && converged; weights += ExperimentCountData(model->experiments[e++]))
    PetscUseTypeMethod(model->experiments[e], spread, &at, weights, y, &converged);
  PetscCall(VecFlag(y, !converged));
  model->nApplications++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelGetGradients(FathomModel model, Vec rows[], PetscBool *made)
{
  const FathomExperimentPoint at = Anchor(model, 0);

  PetscFunctionBegin;
  *made = (PetscBool)(model->points[FATHOM_ANCHOR].knows == FATHOM_KNOWS_GRADIENT);
  for (PetscInt e = 0; e < model->nExperiments && *made; rows += ExperimentCountData(model->experiments[e++]))
    PetscUseTypeMethod(model->experiments[e], gradients, &at, rows, made);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelComputeDataCovariance(FathomModel model, PetscInt n, const Vec rows[], PetscReal rtol,
                                          PetscReal G[])
{
  const PetscInt width = PetscMin(n, 4 * FATHOM_BUNDLE);
  PetscReal     *block;
  Vec           *work;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)n * width, &block));
  PetscCall(VecDuplicateVecs(model->work, width, &work));
  for (PetscInt first = 0; first < n; first += width) {
    const PetscInt end = PetscMin(first + width, n);

    PetscCall(PriorApplyCovariances(model->prior, rtol, end - first, rows + first, work));
    PetscCall(VecDotMany_Internal(end, rows, end - first, work, block));
    for (PetscInt j = first; j < end; j++) {
      for (PetscInt i = 0; i <= j; i++)
        G[(size_t)j * n + i] = G[(size_t)i * n + j] = block[(size_t)(j - first) * end + i];
    }
  }
  PetscCall(VecDestroyVecs(width, &work));
  PetscCall(PetscFree(block));
  PetscFunctionReturn(PETSC_SUCCESS);
}
