/*
  Gauss-Newton steps in the space of the data. Precise data inform many directions, and CG needs about a product for each in
  every step: what it has learnt of one Hessian is of little use for the next, since the largest eigenvalues magnify every
  turn of their vectors. But the step d that solves (R + J^T W J) d = g is also given by its change z = J d of the data:

    d = inv(R) (g - J^T W z),   (I + G W) z = J inv(R) g,   G = J inv(R) J^T.

  The prior's covariance G of the data changes little from step to step and from mesh to mesh, in all directions alike. So
  the inverse of one I + G W preconditions many steps. The iteration is BFGS on that inverse, in the inner product of W,
  which is CG that keeps all it learns.

  S. Gratton and J. Tshimanga, An observation-space formulation of variational assimilation using a restricted
  preconditioned conjugate gradient algorithm, Q. J. R. Meteorol. Soc. 135 (2009).
*/
#include "src/inverse/search/search.h"
#include "src/inverse/model/data.h"
#include "src/linalg/range.h"
#include "src/prior/interface/prior.h"
#include "tao/rsncg/rsncg.h"
#include <petscblaslapack.h>

/* What a datum's solves with the prior cost in Hessian products: those by solves, and those by the gradients of the data. */
static const PetscReal priorPrice = 0.02, densePrice = 1;
/* The same of inverting I + G W on one rank, for each cubed datum and unknown of a rank; and how much dearer a finer mesh is. */
static const PetscReal inversePrice = 5e-5, finerPrice = 8;
/* The gradients change more from one step to the next than by this times their usual error. */
static const PetscReal slack = 50;
/* Data of a larger size, in their standard deviations, have eigenvalues so large that their errors swamp the small ones. */
static const PetscReal largestData = 1e5;
/* Gauss-Newton steps converge linearly, and gain nothing by a more accurate solve. */
static const PetscReal leastForcing = 0.05;
/* A search takes about so many steps for each digit that its gradient has yet to lose, and at least so many in all. */
static const PetscReal stepsPerDigit = 1.5, fewestSteps = 4.0 / 3;
/* The residual sees the step as it is, so the error of the prior's solves is not magnified. */
static const PetscReal priorTolerance = 1e-4;
enum { MAX_DATA = 3000, MAX_PAIRS = 1000 };
/* The products of a step: from which on G pays; with a fresh G; and at most. */
enum { FEWEST_PRODUCTS = 40, USUAL_PRODUCTS = 4, MOST_PRODUCTS = 100 };
/* The price of a G that is soon repaid. */
enum { MODEST_PRICE = 200 };

static PetscReal Dot(PetscInt n, const PetscReal x[], const PetscReal y[])
{
  PetscReal sum = 0;

  for (PetscInt i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

static PetscErrorCode Weigh(const FathomSearch *search, const PetscReal x[], PetscReal Wx[])
{
  PetscFunctionBegin;
  PetscCall(PetscArraycpy(Wx, x, search->dual.n));
  PetscCall(ModelWeighData(search->model, Wx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A product in the metric of W, with the same bits on all ranks so that they branch alike. */
static PetscErrorCode Agree(const FathomSearch *search, const PetscReal x[], const PetscReal Wy[], PetscReal *product)
{
  PetscFunctionBegin;
  *product = Dot(search->dual.n, x, Wy);
  PetscCallMPI(MPI_Bcast(product, 1, MPIU_REAL, 0, search->model->hdr.comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DualReset(FathomDual *dual)
{
  PetscFunctionBegin;
  PetscCall(PetscFree2(dual->G, dual->inverse));
  PetscCall(PetscFree(dual->expected));
  PetscCall(PairsReset(&dual->pairs));
  if (dual->work) PetscCall(VecDestroyVecs(3, &dual->work));
  *dual = (FathomDual){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Begin(FathomSearch *search, PetscInt n)
{
  FathomDual *dual = &search->dual;
  Vec         like;

  PetscFunctionBegin;
  if (dual->n) PetscFunctionReturn(PETSC_SUCCESS);
  dual->n         = n;
  dual->pairs.max = MAX_PAIRS;
  PetscCall(PetscMalloc2((size_t)n * n, &dual->G, (size_t)n * n, &dual->inverse));
  PetscCall(PetscMalloc1(n, &dual->expected));
  PetscCall(VecCreateMPI(search->model->hdr.comm, PETSC_DECIDE, n, &like));
  PetscCall(VecDuplicateVecs(like, 3, &dual->work));
  PetscCall(VecDestroy(&like));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without an inverse the search goes on in the space of the parameter. */
static PetscErrorCode Invert(FathomSearch *search)
{
  FathomDual        *dual = &search->dual;
  const PetscBLASInt n    = (PetscBLASInt)dual->n;
  PetscBLASInt      *pivots, info;
  PetscReal         *A;
  PetscBool          failed;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2((size_t)n * n, &A, n, &pivots));
  PetscCall(PetscArrayzero(dual->inverse, (size_t)n * n));
  PetscCall(PairsReset(&dual->pairs));
  dual->largest = 1;
  for (size_t j = 0; j < (size_t)n; j++) {
    PetscCall(Weigh(search, &dual->G[j * n], &A[j * n]));
    dual->largest += A[j * n + j];
    A[j * n + j] += dual->inverse[j * n + j] = 1;
  }
  /* The columns of I + W G are the rows of I + G W, and those of its inverse too. */
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCallBLAS("LAPACKgesv", LAPACKgesv_(&n, &n, A, &n, pivots, dual->inverse, &n, &info));
  PetscCall(PetscFPTrapPop());
  PetscCall(PetscFree2(A, pivots));
  failed = (PetscBool)(info || !IsPositive(dual->largest));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_C_BOOL, MPI_LOR, search->model->hdr.comm));
  PetscCallMPI(MPI_Bcast(&dual->largest, 1, MPIU_REAL, 0, search->model->hdr.comm));
  if (failed) PetscCall(DualReset(dual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Computes G at the anchor. */
static PetscErrorCode Refresh(FathomSearch *search, PetscInt n)
{
  const FathomModel model = search->model;
  FathomDual       *dual  = &search->dual;
  PetscReal         size;
  PetscBool         made;
  Vec              *rows;
  PetscLogEvent     event;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("SearchDataCov", FATHOM_MODEL_CLASSID, &event));
  PetscCall(PetscLogEventBegin(event, model, 0, 0, 0));
  PetscCall(PetscMalloc1(n, &rows));
  PetscCall(ModelLoosenSensitivities(model, slack));
  PetscCall(ModelGetGradients(model, rows, &made));
  PetscCall(ModelLoosenSensitivities(model, 1));
  if (made) {
    PetscCall(Begin(search, n));

    PetscCall(ModelMeasureData(model, &size));
    PetscCall(ModelComputeDataCovariance(model, n, rows, PetscMin(1 / PetscSqr(1 + size), 1e-4), dual->G));
    PetscCall(Invert(search));
  }
  dual->wasted = 0;
  PetscCall(PetscFree(rows));
  PetscCall(PetscLogEventEnd(event, model, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The number of data, and the price of G in Gauss-Newton products. It is infinite for a search that cannot use one. */
static PetscErrorCode Price(Tao tao, const FathomSearch *search, PetscReal *price, PetscInt *n)
{
  TaoRSNCGGlobalization globalization = TAO_RSNCG_TRUST_REGION;
  PetscInt              nPairs        = 0, nUnknowns;
  PetscMPIInt           nRanks;
  PetscReal             size;
  PetscBool             native, dense = PETSC_FALSE;

  PetscFunctionBegin;
  *price = INFINITY;
  *n     = 0;
  PetscCall(PetscObjectTypeCompare((PetscObject)tao, TAORSNCG, &native));
  if (native) PetscCall(TaoRSNCGGetRecycledPairs(tao, &nPairs));
  if (native) PetscCall(TaoRSNCGGetGlobalization(tao, &globalization));
  if (!nPairs || globalization != TAO_RSNCG_LINE_SEARCH || ((Tao_RSNCG *)tao->data)->bounded ||
      !PriorIsGaussian(search->model->prior))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ModelPriceGradients(search->model, price, n));
  PetscCall(ModelMeasureData(search->model, &size));
  PetscCall(FathomMatFavoursGaussNewton(search->model->hessian, &dense));
  if (*n > MAX_DATA || !*n || size > largestData) *price = INFINITY;
  else if (!PetscIsInfReal(*price)) *price = dense ? densePrice * (PetscReal)*n : *price + priorPrice * (PetscReal)*n;
  PetscCall(VecGetSize(search->model->work, &nUnknowns));
  PetscCallMPI(MPI_Comm_size(search->model->hdr.comm, &nRanks));
  *price += inversePrice * PetscPowRealInt((PetscReal)*n, 3) * nRanks / (PetscReal)nUnknowns;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The steps that are left, if all are as dear as the last. */
static PetscReal StepsLeft(Tao tao)
{
  const PetscReal goal = PetscMax(tao->gatol, PetscMax(tao->gttol, 1e-8) * tao->gnorm0);

  return PetscMax(stepsPerDigit * PetscLog10Real(PetscMax(tao->residual / goal, 1)), fewestSteps);
}

PetscErrorCode DualReview(Tao tao, FathomSearch *search, PetscInt last)
{
  FathomDual *dual = &search->dual;
  PetscReal   price;
  PetscInt    n;

  PetscFunctionBegin;
  PetscCall(Price(tao, search, &price, &n));
  if (last < 0 || (dual->n && (PetscIsInfReal(price) || n != dual->n))) PetscCall(DualReset(dual));
  if (!dual->n && last >= FEWEST_PRODUCTS) dual->wasted += last;
  /* The steps that are left will take as many again. Those that CG has learnt from are only half wasted. */
  if (dual->n
        ? (PetscReal)dual->wasted >= price
        : last >= FEWEST_PRODUCTS && PetscMax((PetscReal)last * StepsLeft(tao), (PetscReal)dual->wasted / 2) >= price) {
    PetscCall(PetscInfo(
      tao, "Computing the covariance of the data, at the price of %g products, after a step of %" PetscInt_FMT "\n",
      (double)price, last));
    PetscCall(Refresh(search, n));
  } else if (dual->n && !ModelHasFixedWeights(search->model)) PetscCall(Invert(search));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DualInherit(Tao coarse, FathomSearch *below, FathomSearch *fine)
{
  PetscReal price;
  PetscInt  n;

  PetscFunctionBegin;
  PetscCall(DualReset(&fine->dual));
  if (below->dual.n) {
    /* Here it costs a small part of what it spares there. */
    PetscCall(FathomModelSetHessianPoint(below->model, coarse->solution));
    PetscCall(Price(coarse, below, &price, &n));

    if (n == below->dual.n && below->dual.wasted &&
        price <= finerPrice * (PetscReal)PetscMax(below->dual.wasted, MODEST_PRICE))
      PetscCall(Refresh(below, n));
  }
  below->dual.expects = (PetscBool)(below->dual.n > 0);
  /* Without G the waste is passed on: what that search has spent foretells what this one will. */
  if (below->dual.expects) {
    PetscCall(ModelPredictData(below->model, below->dual.expected));
    below->dual.wasted = 0;
  }
  fine->dual  = below->dual;
  below->dual = (FathomDual){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The arrays of data in a solve. Each is followed by its product with W. */
enum { CHANGE, RESIDUAL = 2, STEP = 4, PRODUCT = 6, WORK = 8, N_ARRAYS = 10 };

typedef struct {
  FathomSearch *search;
  PetscReal    *data[N_ARRAYS];
  Vec           d, Rd, load, step;
  PetscReal     error; /* that a solve may leave in the data, in their standard deviations */
} Solve;

/* The tolerance of a solve whose load has this size, and whose error the largest eigenvalue magnifies. */
static PetscReal Tolerance(const Solve *s, PetscReal square)
{
  const PetscReal rtol = s->error / PetscSqrtReal(s->search->dual.largest * square);

  return rtol > 1e-12 ? PetscMin(rtol, 1e-2) : 1e-12;
}

/* Adds to x what one of the two steps of the pairs gives for W x. */
static PetscErrorCode AddPairs(FathomDual *dual, PetscBool corrects, const PetscReal Wx[], PetscReal work[],
                               PetscReal x[])
{
  const Vec v = dual->work[0];

  PetscFunctionBegin;
  PetscCall(VecScatterValues_Internal(Wx, v));
  PetscCall(corrects ? PairsCorrect(&dual->pairs, v, NULL, v, NULL, NULL) : PairsDeflate(&dual->pairs, v, NULL, v));
  PetscCall(VecGather_Internal(v, work));
  for (PetscInt i = 0; i < dual->n; i++) x[i] += work[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank takes some rows. */
static PetscErrorCode ApplyInverse(const FathomDual *dual, const PetscReal x[], PetscReal y[])
{
  const PetscReal    unit = 1, zero = 0;
  const PetscBLASInt n = (PetscBLASInt)dual->n, one = 1;
  PetscInt           first, end;
  PetscScalar       *own;

  PetscFunctionBegin;
  PetscCall(VecGetOwnershipRange(dual->work[0], &first, &end));
  const PetscBLASInt nRows = (PetscBLASInt)(end - first);

  PetscCall(VecGetArrayWrite(dual->work[0], &own));
  if (nRows)
    PetscCallBLAS("BLASgemv",
                  BLASgemv_("T", &n, &nRows, &unit, &dual->inverse[(size_t)first * n], &n, x, &one, &zero, own, &one));
  PetscCall(VecRestoreArrayWrite(dual->work[0], &own));
  PetscCall(VecGather_Internal(dual->work[0], y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the step for the residual. */
static PetscErrorCode Precondition(const Solve *s)
{
  FathomDual      *dual = &s->search->dual;
  const PetscInt   n    = dual->n;
  PetscReal *const x = s->data[WORK], *const work = s->data[WORK + 1], *const step = s->data[STEP];

  PetscFunctionBegin;
  PetscCall(PetscArraycpy(x, s->data[RESIDUAL], n));
  if (dual->pairs.n) PetscCall(AddPairs(dual, PETSC_FALSE, s->data[RESIDUAL + 1], work, x));
  PetscCall(ApplyInverse(dual, x, step));
  if (dual->pairs.n) {
    PetscCall(Weigh(s->search, step, x));
    PetscCall(AddPairs(dual, PETSC_TRUE, x, work, step));
  }
  PetscCall(Weigh(s->search, step, s->data[STEP + 1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the inverse take the product to the step. A step whose length was near 1 shows little that it lacked. */
static PetscErrorCode Learn(const Solve *s, PetscReal length)
{
  FathomDual *dual    = &s->search->dual;
  const int   kinds[] = {STEP, PRODUCT, PRODUCT + 1};

  PetscFunctionBegin;
  for (int k = 0; k < 3; k++) PetscCall(VecScatterValues_Internal(s->data[kinds[k]], dual->work[k]));
  PetscCall(PairsAdd(&dual->pairs, dual->work[0], dual->work[1], dual->work[2], PetscMax(length, 1 / length)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The data should end up where the last step aimed at. What they have missed of that is the first guess of z. */
static PetscErrorCode Start(Solve *s, Vec gradient)
{
  const FathomDual *dual  = &s->search->dual;
  const FathomModel model = s->search->model;
  PetscReal        *z = s->data[CHANGE], *r = s->data[RESIDUAL], square = 0;

  PetscFunctionBegin;
  PetscCall(VecZeroEntries(s->Rd));
  if (dual->expects) {
    PetscCall(ModelPredictData(model, z));
    for (PetscInt i = 0; i < dual->n; i++) z[i] -= dual->expected[i];
    PetscCall(Weigh(s->search, z, s->data[CHANGE + 1]));
    PetscCall(Agree(s->search, z, s->data[CHANGE + 1], &square));
    PetscCall(ModelSpread(model, Tolerance(s, square), s->data[CHANGE + 1], s->Rd));
  }
  PetscCall(VecAYPX(s->Rd, -1, gradient));
  PetscCall(PriorApplyCovariances(model->prior, priorTolerance, 1, &s->Rd, &s->d));
  PetscCall(VecDot(s->Rd, s->d, &square));
  PetscCall(ModelObserve(model, Tolerance(s, square), s->d, r));
  for (PetscInt i = 0; i < dual->n; i++) r[i] -= z[i];
  PetscCall(Weigh(s->search, r, s->data[RESIDUAL + 1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Advance(Solve *s, PetscBool *advanced)
{
  const FathomSearch *search = s->search;
  PetscReal *const   *data   = s->data;
  PetscReal           square, curvature, slope;

  PetscFunctionBegin;
  PetscCall(Precondition(s));
  PetscCall(Agree(search, data[STEP], data[STEP + 1], &square));
  PetscCall(VecZeroEntries(s->load));
  PetscCall(ModelSpread(search->model, Tolerance(s, square), data[STEP + 1], s->load));
  PetscCall(PriorApplyCovariances(search->model->prior, priorTolerance, 1, &s->load, &s->step));
  PetscCall(VecDot(s->load, s->step, &square));
  PetscCall(ModelObserve(search->model, Tolerance(s, square), s->step, data[PRODUCT]));
  for (PetscInt i = 0; i < search->dual.n; i++) data[PRODUCT][i] += data[STEP][i];
  PetscCall(Weigh(search, data[PRODUCT], data[PRODUCT + 1]));
  PetscCall(Agree(search, data[STEP], data[PRODUCT + 1], &curvature));
  PetscCall(Agree(search, data[STEP], data[RESIDUAL + 1], &slope));
  *advanced = (PetscBool)(IsPositive(curvature) && IsPositive(slope));
  if (!*advanced) PetscFunctionReturn(PETSC_SUCCESS);

  for (int k = 0; k < 2; k++) {
    for (PetscInt i = 0; i < search->dual.n; i++) {
      data[CHANGE + k][i] += slope / curvature * data[STEP + k][i];
      data[RESIDUAL + k][i] -= slope / curvature * data[PRODUCT + k][i];
    }
  }
  PetscCall(VecAXPY(s->d, -slope / curvature, s->step));
  PetscCall(VecAXPY(s->Rd, -slope / curvature, s->load));
  PetscCall(Learn(s, slope / curvature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  For any z, g^T inv(H) g is at most d^T R d + z^T W z, and at least that less the square of the residual J d - z. The solve
  ends when these bounds are close, or lie on one side of `enough`, unless that is 0.
*/
static PetscErrorCode Iterate(Solve *s, Vec gradient, PetscReal rtol, PetscReal enough, PetscReal bounds[2],
                              PetscInt *products)
{
  PetscBool advanced = PETSC_TRUE;
  PetscReal square, gap;

  PetscFunctionBegin;
  PetscCall(Start(s, gradient));
  for (*products = 1; advanced; ++*products) {
    PetscCall(VecDot(s->d, s->Rd, &bounds[1]));
    PetscCall(Agree(s->search, s->data[CHANGE], s->data[CHANGE + 1], &square));
    PetscCall(Agree(s->search, s->data[RESIDUAL], s->data[RESIDUAL + 1], &gap));
    bounds[1] += square;
    bounds[0] = bounds[1] - gap;
    PetscCall(PetscInfo(s->search->model, "Step in the space of the data: square %g, gap %g\n", (double)bounds[1],
                        (double)gap));
    if (!(gap > PetscSqr(rtol) * bounds[1]) || *products == MOST_PRODUCTS || bounds[1] <= enough ||
        (enough > 0 && bounds[0] > enough))
      break;
    PetscCall(Advance(s, &advanced));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(FathomSearch *search, Vec gradient, PetscReal rtol, PetscReal enough, Vec d,
                          PetscReal bounds[2], PetscInt *products)
{
  FathomDual *dual = &search->dual;
  Solve       s    = {.search = search, .d = d};
  Vec        *work;

  PetscFunctionBegin;
  /* The step is taken to be a third of the last, and the first to be a standard deviation. */
  s.error = rtol * PetscSqrtReal(enough > 0 ? enough : dual->square > 0 ? dual->square / 10 : 1);
  PetscCall(PetscCalloc1((size_t)N_ARRAYS * dual->n, &s.data[0]));
  for (int k = 1; k < N_ARRAYS; k++) s.data[k] = s.data[k - 1] + dual->n;
  PetscCall(VecDuplicateVecs(d, 3, &work));
  s.Rd   = work[0];
  s.load = work[1];
  s.step = work[2];
  PetscCall(Iterate(&s, gradient, rtol, enough, bounds, products));
  if (enough == 0 && bounds[0] > 0) {
    PetscCall(ModelPredictData(search->model, dual->expected));
    for (PetscInt i = 0; i < dual->n; i++) dual->expected[i] -= s.data[CHANGE][i];
    dual->expects = PETSC_TRUE;
    dual->square  = bounds[0];
  }
  PetscCall(VecDestroyVecs(3, &work));
  PetscCall(PetscFree(s.data[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DualSolve(FathomSearch *search, Vec gradient, PetscReal rtol, Vec step, PetscInt *products,
                         PetscBool *solved)
{
  PetscReal bounds[2] = {0, 0};

  PetscFunctionBegin;
  *products = 0;
  if (search->dual.n)
    PetscCall(
      Run(search, gradient, PetscClipInterval(rtol, leastForcing, 2 * leastForcing), 0, step, bounds, products));
  *solved = (PetscBool)(IsPositive(bounds[0]) && bounds[0] > bounds[1] / 2);
  search->dual.wasted += PetscMax(*products - USUAL_PRODUCTS, 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DualBoundDecrement(FathomSearch *search, Vec gradient, PetscReal enough, Vec work, PetscReal bounds[2])
{
  PetscInt products;

  PetscFunctionBegin;
  PetscCall(Run(search, gradient, leastForcing, 2 * enough, work, bounds, &products));
  for (int k = 0; k < 2; k++) bounds[k] /= 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}
