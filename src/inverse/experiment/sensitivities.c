/*
  The Gauss-Newton Hessian of a steady experiment from the gradients J of its single data, as J^T W J. Products by solves
  take two for each source, and J takes one for each sensor, once. It is made when the products at a point have cost as much,
  or at once if those at the last point did, or the caller expects as many.
*/
#include "src/inverse/experiment/sensitivities.h"
#include "src/linalg/many.h"
#include <fathom/private/misfitimpl.h>

/* Each rank holds the places of all data. */
enum { MAX_ROWS = 50000 };
/* From so many on, the solves of a full product cost more than the further steps of Gauss-Newton's method. */
enum { MANY_SOURCES = 4 };
/* No step takes fewer, once they are nearly free. */
enum { FEW_PRODUCTS = 15 };

/* Finds the sensors, unless some data are not values at points, or their gradients would not fit. */
static PetscErrorCode Survey(FathomExperiment experiment, Vec m, FathomSensitivities *own)
{
  FathomObservations all = {0}, part;
  PetscMPIInt        size;
  PetscInt           nRows = 0, n, N, dim = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < experiment->nMisfits; i++) {
    if (!(dim = experiment->misfits[i]->dim) || experiment->misfits[i]->pde != experiment->pde)
      PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(VecGetSize(experiment->misfits[i]->measured, &n));
    nRows += PetscMin(n, MAX_ROWS + 1);
  }
  PetscCall(VecGetSize(m, &N));
  PetscCallMPI(MPI_Comm_size(experiment->hdr.comm, &size));
  if (nRows > MAX_ROWS || (PetscReal)nRows * (PetscReal)N * sizeof(PetscScalar) > experiment->memory * size * (1 << 20))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc4((size_t)nRows * dim, &all.x, (size_t)nRows * dim, &all.references, nRows, &all.components,
                         nRows, &all.sources));
  for (PetscInt i = 0; i < experiment->nMisfits; i++) {
    PetscCall(RowsCopy(experiment->hdr.comm, PETSC_TRUE, dim, &experiment->misfits[i]->points, &part));
    for (PetscInt k = 0; k < part.n * dim; k++) {
      all.x[all.n * dim + k]          = part.x[k];
      all.references[all.n * dim + k] = part.references ? part.references[k] : NAN;
      all.components[all.n + k / dim] = part.components ? part.components[k / dim] : 0;
      all.sources[all.n + k / dim]    = RowSource(&part, k / dim);
    }
    all.n += part.n;
    PetscCall(FathomObservationsReset(&part));
  }
  PetscCall(SensorsSetUp(experiment->pde, &all, &own->sensors));
  PetscCall(PetscFree4(all.x, all.references, all.components, all.sources));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The unit of cost is a solve in a product, which is a loose one unless it is direct. One in a bundle costs a third. */
PetscErrorCode SensitivitiesPrice(FathomExperiment experiment, FathomSensitivities *own, Vec u, Vec m,
                                  PetscReal *products)
{
  const PetscBool direct   = PDEIsDirect(experiment->pde);
  const PetscReal nSources = (PetscReal)PDECountSources(experiment->pde);
  FathomStamp     data     = 0;
  PetscInt        nStates, nParameters;
  PetscBool       bundles;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < experiment->nMisfits; i++) data = StampAdd(data, experiment->misfits[i]->B);
  if (data != own->data) {
    PetscCall(SensitivitiesReset(own));
    PetscCall(Survey(experiment, m, own));
    own->data = data;
  }
  PetscCall(VecGetSize(u, &nStates));
  PetscCall(VecGetSize(m, &nParameters));
  PetscCall(PDETakesBundles(experiment->pde, &bundles));
  const PetscInt  nRows = own->sensors.nRows;
  const PetscReal solve = direct || (bundles && nSources >= MANY_SOURCES) ? 1 : bundles ? 1.0 / 3 : 1.5;
  /* Several sources may take turns at one block C, and multiply by it one by one in any case. */
  const PetscReal turns  = nSources == 1 ? 0 : (direct ? 2 : 0.5) * nSources;
  const PetscReal making = turns + solve * (PetscReal)own->sensors.nSolves + (direct ? 0.3 : 0.05) * (PetscReal)nRows;
  const PetscReal multiplying =
    (PetscReal)nRows * (PetscReal)nParameters / ((direct ? 100 : 500) * (PetscReal)nStates / nSources);

  *products = nRows && multiplying < nSources ? making / (2 * (nSources + turns) - multiplying) : INFINITY;
  if (nSources >= MANY_SOURCES && *products <= FEW_PRODUCTS) experiment->favoursGaussNewton = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SensitivitiesPrepare(FathomExperiment experiment, FathomSensitivities *own, Vec u, Vec m, PetscInt n)
{
  const FathomStamp point = StampAdd(StampAdd(PDEStamp(0, experiment->pde), u), m);
  PetscReal         price;
  PetscLogEvent     event;

  PetscFunctionBegin;
  PetscCall(SensitivitiesPrice(experiment, own, u, m, &price));
  if (point != own->point) {
    own->point    = point;
    own->before   = own->products;
    own->products = 0;
    own->made = own->tried = PETSC_FALSE;
  }
  if (own->made && own->accuracy > 2 * experiment->accuracy) own->made = own->tried = PETSC_FALSE;
  /* Whoever expects many is building a preconditioner or a posterior, after which few will follow. */
  if (experiment->expected) own->before = 0;
  else own->products += n;
  const PetscInt likely = PetscMax(experiment->expected, experiment->favoursGaussNewton ? FEW_PRODUCTS : 0);

  if (own->tried || (PetscReal)PetscMax(PetscMax(own->products, own->before), likely) < price)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventRegister("Sensitivities", experiment->hdr.classid, &event));
  PetscCall(PetscLogEventBegin(event, experiment, 0, 0, 0));
  if (!own->J) PetscCall(VecDuplicateVecs(m, own->sensors.nRows, &own->J));
  PetscCall(PDEComputeSensitivities(experiment->pde, u, m, &own->sensors, experiment->accuracy, own->J, &own->made));
  own->accuracy = PDEIsDirect(experiment->pde) ? PDERoundingError(experiment->accuracy) : experiment->accuracy;
  own->tried    = PETSC_TRUE;
  experiment->favoursGaussNewton = own->made && PDECountSources(experiment->pde) >= MANY_SOURCES;
  PetscCall(PetscLogEventEnd(event, experiment, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SensitivitiesMultiply(FathomExperiment experiment, FathomSensitivities *own, Vec u, Vec m, PetscInt n,
                                     const Vec x[], const Vec y[], PetscBool *done)
{
  PetscReal *changes, *next, sum = 0;
  PetscInt   size;

  PetscFunctionBegin;
  PetscCall(SensitivitiesPrepare(experiment, own, u, m, n));
  if (!(*done = own->made)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(own->sensors.nRows * n, &changes));
  PetscCall(VecDotMany_Internal(own->sensors.nRows, own->J, n, x, changes));
  next = changes;
  for (PetscInt k = 0; k < n * experiment->nMisfits; k++, next += size) {
    const FathomMisfit misfit = experiment->misfits[k % experiment->nMisfits];

    PetscCall(FathomMisfitSetHessianPoint(misfit, u));
    PetscCall(MisfitWeighChanges(misfit, next));
    PetscCall(VecGetSize(misfit->measured, &size));
  }
  for (PetscInt i = 0; i < own->sensors.nRows * n; i++) sum += changes[i];
  for (PetscInt j = 0; j < n; j++) PetscCall(VecFlag(y[j], PetscIsInfOrNanReal(sum)));
  if (!PetscIsInfOrNanReal(sum)) PetscCall(VecAddMany_Internal(own->sensors.nRows, own->J, n, changes, y));
  PetscCall(PetscFree(changes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SensitivitiesReset(FathomSensitivities *own)
{
  PetscFunctionBegin;
  if (own->J) PetscCall(VecDestroyVecs(own->sensors.nRows, &own->J));
  PetscCall(SensorsReset(&own->sensors));
  *own = (FathomSensitivities){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
