/* FathomModel: its Hessian as a sparse matrix in the parameter, the states and the adjoints, and steps by the factors of that. */
#include "src/inverse/model/model.h"
#include "src/prior/interface/prior.h"
#include "src/sys/memory.h"

/* The memory of a factorization in MiB, on each rank. */
static const PetscReal mostMemory = 4096;
/* The operations that take as long as a Hessian product does for each unknown, and the products that its set-up takes. */
static const PetscReal productFlops = 1000, setUpProducts = 80;

PetscErrorCode ModelExpand(FathomModel model, PetscBool gaussNewton, FathomSaddle *saddle, FathomFactorPrice *price)
{
  const FathomExperimentPoint at = ModelPointOf(model, FATHOM_ANCHOR);
  FathomSaddleCost            cost;
  PetscInt                    parameter;
  PetscMPIInt                 ranks;
  PetscBool                   only;
  char                        prefix[256];

  PetscFunctionBegin;
  PetscCall(ModelRefreshAnchor(model));
  PetscCall(ModelGetGaussNewton(model, &only));
  PetscCall(PetscSNPrintf(prefix, sizeof(prefix), "%smodel_", model->hdr.prefix ? model->hdr.prefix : ""));
  PetscCall(SaddleCreate(model->work, prefix, saddle, &parameter));
  if (model->points[FATHOM_ANCHOR].knows != FATHOM_KNOWS_GRADIENT)
    PetscCall(SaddleRefuse(*saddle, "a solve has failed"));
  for (PetscInt e = 0; e < model->nExperiments; e++) {
    if (!model->experiments[e]->ops->expand)
      PetscCall(SaddleRefuse(*saddle, "the type of an experiment has no sparse form"));
    PetscTryTypeMethod(model->experiments[e], expand, &at, only || gaussNewton, *saddle, parameter);
  }
  PetscCall(PriorExpand(model->prior, *saddle, parameter));
  PetscCall(SaddleAnalyze(*saddle, &cost));
  PetscCallMPI(MPI_Comm_size(model->hdr.comm, &ranks));
  price->product = productFlops * PetscMax(cost.unknowns, 1);
  /* It gains less from more ranks than the products do. */
  price->products = cost.MiB > mostMemory * ranks
                      ? INFINITY
                      : setUpProducts + PetscSqrtReal((PetscReal)ranks) * cost.flops / price->product;
  PetscCall(PetscInfo(model, "A factorization takes %.2g operations and %.0f MiB, at the price of %.0f products\n",
                      (double)cost.flops, (double)cost.MiB, (double)price->products));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Against a product, a factorization is at least twice as dear on a finer mesh. Finding its price there takes many products. */
void ModelInheritPrices(FathomModel coarse, FathomModel fine)
{
  fine->stepPrice = coarse->stepPrice;
  if (!PetscIsInfReal(coarse->factorPrice))
    fine->factorPrice = PetscMax(fine->factorPrice, 2 * coarse->factorPrice - setUpProducts);
}

/* One true product shows the error of the factors, and takes most of it out. */
static PetscErrorCode SolveAndRefine(FathomModel model, FathomSaddle saddle, Vec b, Vec x, PetscBool *solved)
{
  PetscReal square, error;
  Vec      *work;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(b, 2, &work));
  PetscCall(VecZeroEntries(x));
  PetscCall(SaddleFactor(saddle, 1, NULL));
  PetscCall(SaddleSolve(saddle, 1, 1, &b, &x));
  PetscCall(VecDot(b, x, &square));
  if (IsPositive(square)) {
    PetscCall(PriorApplyPrecision(model->prior, 0, x, work[0]));
    PetscCall(ModelAddMisfitHessian(model, PETSC_TRUE, 0, x, work[0]));
    model->nApplications++;
    PetscCall(VecAYPX(work[0], -1, b));
    PetscCall(SaddleSolve(saddle, 1, 1, &work[0], &work[1]));
    PetscCall(VecDot(work[0], work[1], &error));
    PetscCall(VecAXPY(x, 1, work[1]));
    *solved = (PetscBool)(PetscAbsReal(error) <= 1e-3 * square);
  }
  PetscCall(VecDestroyVecs(2, &work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ModelSolveByFactors(FathomModel model, PetscReal products, Vec b, Vec x, PetscBool *solved)
{
  FathomFactorPrice price;
  FathomSaddle      saddle;
  PetscLogEvent     event;

  PetscFunctionBegin;
  *solved = PETSC_FALSE;
  /* The factorization would run on the host. */
  if (products < PetscMax(model->factorPrice, 1.5 * setUpProducts) || PetscMemTypeDevice(KernelMemType()))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventRegister("ModelFactor", FATHOM_MODEL_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, model, 0, 0, 0));
  PetscCall(ModelExpand(model, PETSC_TRUE, &saddle, &price));
  if (products >= price.products) PetscCall(SolveAndRefine(model, saddle, b, x, solved));
  model->factorPrice = products >= price.products && !*solved ? INFINITY : price.products;
  PetscCall(SaddleDestroy(&saddle));
  PetscCall(PetscLogEventEnd(event, model, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
