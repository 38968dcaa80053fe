/*
  FathomDesign: the greedy choice. It needs the diagonal of the candidates' covariance K = J C J^T, and a column for each
  choice. Samples estimate the diagonal. A candidate that may be the best gets its column, for two solves, as a pivot of a
  Cholesky factorization. That also tells most of the variance of its neighbours, and the samples only the rest.
*/
#include "src/design/design.h"
#include "src/posterior/laplace.h"

enum { N_SAMPLES = 48, BATCH = 16 };

/* The samples' estimate of a variance is within these factors of the truth, but for one time in 10,000 each. */
static const PetscReal leastFactor = 0.5, mostFactor = 2.5;
/* A smaller part of a variance is the error of the solves. */
static const PetscReal leastPivot = 1e-7;

typedef enum { ESTIMATED, EXACT, CHOSEN } Standing;

/* Columns of a matrix with a row for each candidate. */
typedef struct {
  PetscInt   n;
  PetscReal *entries;
} Columns;

typedef struct {
  FathomDesign  design;
  FathomLaplace laplace;
  Vec           u, gradient, product;
  PetscInt      n;
  PetscBool     solved;
  Standing     *standing;
  PetscReal    *samples;        /* [sample][candidate], less what the pivots explain */
  PetscReal    *known;          /* the variances that the pivots explain, less what the choices remove */
  PetscReal    *cross, *column; /* the covariances with the goal, given the choices; and work */
  PetscReal     goalVariance;
  Columns       pivots, chosen; /* K, and what the choices remove of it, are their products with their transposes */
} Search;

static PetscReal NoiseVariance(const Search *search, PetscInt i)
{
  const FathomObservations *rows = &search->design->candidates->points;

  return PetscSqr(rows->hasSigmas ? rows->sigmas[i] : search->design->noise);
}

static PetscReal Variance(const Search *search, PetscInt i, PetscReal factor)
{
  PetscReal rest = 0;

  for (size_t s = 0; s < N_SAMPLES && search->standing[i] == ESTIMATED; s++)
    rest += PetscSqr(search->samples[s * search->n + i]);
  return PetscMax(search->known[i] + factor * rest / N_SAMPLES, 0);
}

static PetscReal Worth(const Search *search, PetscInt i, PetscReal variance)
{
  if (!search->design->goal) return log1p(variance / NoiseVariance(search, i)) / 2;
  return search->goalVariance > 0
           ? PetscMin(PetscSqr(search->cross[i]) / (variance + NoiseVariance(search, i)) / search->goalVariance, 1)
           : 0;
}

/* The covariances of a result of a prediction with all candidates, and its own variance. */
static PetscErrorCode Correlate(Search *search, FathomPrediction prediction, PetscInt i, PetscReal covariances[],
                                PetscReal *variance)
{
  const Vec m = search->laplace->mean;

  PetscFunctionBegin;
  *variance = NAN;
  PetscCall(PredictionDifferentiate(prediction, m, search->u, i, search->gradient, &search->solved));
  if (!search->solved) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomLaplaceApplyCovariance(search->laplace, search->gradient, search->product));
  PetscCall(VecDot(search->gradient, search->product, variance));
  PetscCall(PredictionVary(search->design->candidates, m, search->u, search->product, covariances, &search->solved));
  search->design->nSolves += 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* column += sign A A^T e_p */
static void AddProduct(Search *search, const Columns *A, PetscReal sign, PetscInt p)
{
  for (PetscInt k = 0; k < A->n; k++) {
    const PetscReal *other = &A->entries[(size_t)k * search->n];

    for (PetscInt i = 0; i < search->n; i++) search->column[i] += sign * other[i] * other[p];
  }
}

/* Divides the column by a root, and appends it. */
static PetscErrorCode Append(Search *search, Columns *A, PetscReal sign, PetscReal root)
{
  PetscFunctionBegin;
  PetscCall(PetscRealloc((size_t)(A->n + 1) * search->n * sizeof(PetscReal), &A->entries));
  for (PetscInt i = 0; i < search->n; i++) {
    search->column[i] /= root;
    search->known[i] += sign * PetscSqr(search->column[i]);
  }
  PetscCall(PetscArraycpy(&A->entries[(size_t)A->n++ * search->n], search->column, search->n));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Pivot(Search *search, PetscInt p)
{
  PetscReal variance;

  PetscFunctionBegin;
  PetscCall(Correlate(search, search->design->candidates, p, search->column, &variance));
  AddProduct(search, &search->pivots, -1, p);
  search->standing[p] = EXACT;
  if (!search->solved || !(search->column[p] > leastPivot * variance)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Append(search, &search->pivots, 1, PetscSqrtReal(search->column[p])));
  for (size_t s = 0; s < N_SAMPLES; s++) {
    PetscReal      *sample = &search->samples[s * search->n];
    const PetscReal weight = sample[p] / search->column[p];

    for (PetscInt i = 0; i < search->n; i++) sample[i] -= weight * search->column[i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes candidates exact until one of those is worth more than any other can be. */
static PetscErrorCode FindBest(Search *search, PetscInt *best)
{
  const PetscReal factor = search->design->goal ? leastFactor : mostFactor;

  PetscFunctionBegin;
  while (search->solved) {
    PetscReal most = -1;

    for (PetscInt i = 0; i < search->n; i++) {
      const PetscReal bound = search->standing[i] == CHOSEN ? -1 : Worth(search, i, Variance(search, i, factor));

      if (bound > most) *best = i;
      most = PetscMax(most, bound);
    }
    /* A sum over ranks need not round alike on all. */
    PetscCallMPI(MPI_Bcast(best, 1, MPIU_INT, 0, search->design->hdr.comm));
    if (search->standing[*best] != ESTIMATED) break;
    PetscCall(Pivot(search, *best));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Choose(Search *search, PetscInt p, FathomChoice *choice)
{
  const PetscReal variance = Variance(search, p, 1), root = PetscSqrtReal(variance + NoiseVariance(search, p));
  const PetscReal explained = search->cross[p] / root;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(search->column, search->n));
  AddProduct(search, &search->pivots, 1, p);
  AddProduct(search, &search->chosen, -1, p);
  PetscCall(Append(search, &search->chosen, -1, root));
  for (PetscInt i = 0; i < search->n; i++) search->cross[i] -= explained * search->column[i];
  search->goalVariance = PetscMax(search->goalVariance - explained * explained, 0);
  search->standing[p]  = CHOSEN;
  *choice              = (FathomChoice){p, log1p(variance / NoiseVariance(search, p)) / 2,
                           search->design->goal ? PetscSqrtReal(search->goalVariance) : NAN};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DrawSamples(Search *search)
{
  const FathomLaplace laplace = search->laplace;
  Vec                *x;

  PetscFunctionBegin;
  PetscCall(VecDuplicateVecs(laplace->mean, BATCH, &x));
  for (PetscInt s = 0; s < N_SAMPLES; s++) {
    if (s % BATCH == 0) PetscCall(LaplaceFluctuate(laplace, laplace->seed, s, BATCH, x));
    if (search->solved)
      PetscCall(PredictionVary(search->design->candidates, laplace->mean, search->u, x[s % BATCH],
                               &search->samples[(size_t)s * search->n], &search->solved));
  }
  search->design->nSolves += N_SAMPLES;
  PetscCall(VecDestroyVecs(BATCH, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The map is that before any choice, but it gains from the pivots of all. */
static void MapWorth(Search *search, const PetscReal cross[])
{
  const FathomDesign design = search->design;

  search->goalVariance = PetscSqr(design->goalStd);
  for (PetscInt i = 0; i < search->n; i++) {
    for (size_t k = 0; k < (size_t)search->chosen.n; k++)
      search->known[i] += PetscSqr(search->chosen.entries[k * search->n + i]);
    search->cross[i] = cross[i];
    design->std[i]   = PetscSqrtReal(Variance(search, i, 1));
    design->worth[i] = Worth(search, i, PetscSqr(design->std[i]));
  }
}

/*@C
  FathomDesignSolve - Chooses the measurements

  Collective on all groups

  Input Parameters:
+ design  - the design
. laplace - the approximation of the posterior, which has been solved
- u       - the state at its mean; an equation in time does not read this

  Output Parameter:
. converged - whether all solves did; if not, there are no results

  Level: beginner

  Note:
  Each choice is the candidate that is worth most, given the earlier ones, and none is chosen twice. The cost is 48
  linearized solves, and two for each candidate that comes near to being chosen.

.seealso: `FathomDesign`, `FathomDesignGetResults()`, `FathomModelComputeState()`
@*/
PetscErrorCode FathomDesignSolve(FathomDesign design, FathomLaplace laplace, Vec u, PetscBool *converged)
{
  Search     search = {.design = design, .laplace = laplace, .u = u, .solved = PETSC_TRUE};
  PetscReal *cross;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(design, FATHOM_DESIGN_CLASSID, 1);
  const PetscInt n = search.n = design->candidates->points.n,
                 count        = design->count > 0 ? design->count : PetscMin(n, 5);

  PetscCall(DesignCheck(design));
  PetscCall(LaplaceGetUpdate(laplace, &(FathomPrior){NULL}, &(FathomLowRank){0}));
  PetscCall(DesignForget(design));
  PetscCall(PetscMalloc3(count, &design->choices, n, &design->worth, n, &design->std));
  PetscCall(PetscCalloc6(n, &search.standing, (size_t)N_SAMPLES * n, &search.samples, n, &search.known, n,
                         &search.cross, n, &search.column, n, &cross));
  PetscCall(VecDuplicate(laplace->mean, &search.gradient));
  PetscCall(VecDuplicate(laplace->mean, &search.product));
  PetscCall(DrawSamples(&search));
  if (design->goal && search.solved)
    PetscCall(Correlate(&search, design->goal, design->goalIndex, cross, &search.goalVariance));
  PetscCall(PetscArraycpy(search.cross, cross, n));
  design->goalStd = PetscSqrtReal(search.goalVariance);
  for (PetscInt k = 0, best = 0; k < count && search.solved; k++) {
    PetscCall(FindBest(&search, &best));
    if (search.solved) PetscCall(Choose(&search, best, &design->choices[k]));
  }
  MapWorth(&search, cross);
  design->nChoices = search.solved ? count : 0;
  *converged       = search.solved;
  PetscCall(VecDestroy(&search.gradient));
  PetscCall(VecDestroy(&search.product));
  PetscCall(PetscFree(search.pivots.entries));
  PetscCall(PetscFree(search.chosen.entries));
  PetscCall(PetscFree6(search.standing, search.samples, search.known, search.cross, search.column, cross));
  PetscFunctionReturn(PETSC_SUCCESS);
}
