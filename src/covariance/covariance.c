/* Dense covariances: their matrices, and solves and square roots by MATSOLVERCYCLIC. */
#include "src/covariance/covariance.h"
#include "src/linalg/shell.h"
#include <fathom/random.h>
#include <unistd.h>

const char *const FathomCorrelationKernels[] = {
  "exponential", "matern32", "matern52", "gaussian", "FathomCorrelationKernel", "FATHOM_CORRELATION_", NULL};

PetscErrorCode CovarianceCopy(MPI_Comm comm, const FathomCovariance *from, FathomCovariance *to)
{
  const FathomCovariance given = from ? *from : (FathomCovariance){0};
  PetscBool              dense = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCheck((unsigned)given.kernel <= FATHOM_CORRELATION_GAUSSIAN, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "There is no kernel %d", (int)given.kernel);
  PetscCheck(given.nugget >= 0 && given.nugget <= 1, comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The nugget must be between 0 and 1, not %g", (double)given.nugget);
  PetscCheck(!given.matrix || (!given.function && given.nugget == 0), comm, PETSC_ERR_ARG_INCOMP,
             "A covariance that is given as a matrix takes no function and no nugget");
  if (given.matrix)
    PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)given.matrix, &dense, MATSEQDENSE, MATMPIDENSE, ""));
  PetscCheck(dense, comm, PETSC_ERR_ARG_WRONG, "The matrix of a covariance must be of a dense type");
  PetscCall(PetscObjectReference((PetscObject)given.matrix));
  PetscCall(MatDestroy(&to->matrix));
  *to = given;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CovarianceReadOptions(PetscOptionItems PetscOptionsObject, const char page[],
                                     FathomCovariance *covariance, PetscBool *given)
{
  PetscEnum kernel = (PetscEnum)covariance->kernel;
  PetscBool named;

  PetscFunctionBegin;
  PetscCall(PetscOptionsEnum("-kernel", "Correlation as a function of the distance", page, FathomCorrelationKernels,
                             kernel, &kernel, &named));
  if (named) *covariance = (FathomCovariance){.kernel = (FathomCorrelationKernel)kernel, .nugget = covariance->nugget};
  PetscCall(PetscOptionsReal("-nugget", "Share of the variance that is uncorrelated", page, covariance->nugget,
                             &covariance->nugget, given));
  *given = *given || named;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CovarianceView(const FathomCovariance *covariance, PetscViewer viewer)
{
  PetscFunctionBegin;
  if (covariance->matrix) PetscCall(PetscViewerASCIIPrintf(viewer, "correlated by a matrix\n"));
  else
    PetscCall(PetscViewerASCIIPrintf(viewer, "correlated by the %s kernel, with the nugget %g\n",
                                     covariance->function ? "caller's" : FathomCorrelationKernels[covariance->kernel],
                                     (double)covariance->nugget));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseCreate(Vec like, PetscInt copies, const char name[], Mat *A)
{
  const MPI_Comm comm                         = PetscObjectComm((PetscObject)like);
  const double   memory                       = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  char           fault[FATHOM_MESSAGE_LENGTH] = "";
  PetscLayout    rows;
  PetscShmComm   shared;
  MPI_Comm       node;
  double         bytes;

  PetscFunctionBegin;
  PetscCall(VecGetLayout(like, &rows));
  bytes = (double)copies * (double)rows->n * (double)rows->N * sizeof(PetscScalar);
  PetscCall(PetscShmCommGet(comm, &shared));
  PetscCall(PetscShmCommGetMpiShmComm(shared, &node));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, node));
  if (bytes > memory)
    PetscCall(PetscSNPrintf(fault, sizeof(fault),
                            "The %s is too large: its dense matrices of %" PetscInt_FMT
                            " rows need %.3g GB on a node that has %.3g",
                            name, rows->N, bytes / 1e9, memory / 1e9));
  PetscCall(CheckAllRanks(comm, PETSC_ERR_MEM, fault));
  PetscCall(MatCreateDense(comm, rows->n, rows->n, rows->N, rows->N, NULL, A));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Matern's, with s = sqrt(8 nu) r as for the BiLaplacian prior. */
static PetscReal Correlation(FathomCorrelationKernel kernel, PetscReal squared)
{
  const PetscReal nu[] = {0.5, 1.5, 2.5},
                  s    = kernel < FATHOM_CORRELATION_GAUSSIAN ? PetscSqrtReal(8 * nu[kernel] * squared) : 2 * squared;

  if (s > 700) return 0;
  if (kernel == FATHOM_CORRELATION_MATERN32) return (1 + s) * PetscExpReal(-s);
  if (kernel == FATHOM_CORRELATION_MATERN52) return (1 + s + s * s / 3) * PetscExpReal(-s);
  return PetscExpReal(-s);
}

static PetscReal Entry(const FathomCovariance *covariance, const FathomSites *sites, PetscInt i, PetscInt j)
{
  const PetscInt   dim = sites->dim, c = sites->uniform ? 0 : sites->components[i];
  const PetscReal *x = &sites->x[(size_t)i * dim], *y = &sites->x[(size_t)j * dim];
  PetscReal        d[3], squared                      = 0;

  if (covariance->function)
    return covariance->function(dim, x, sites->components[i], y, sites->components[j], covariance->ctx);
  if (sites->components[i] != sites->components[j]) return 0;
  for (PetscInt a = 0; a < dim; a++) d[a] = (x[a] - y[a]) / sites->lengths[c];
  for (PetscInt a = 0; a < dim; a++) {
    for (PetscInt b = 0; b < dim; b++) squared += d[a] * d[b] * (sites->metric ? sites->metric[a * dim + b] : a == b);
  }
  for (PetscInt k = 0; k < sites->nWaves; k++) {
    PetscReal phase = 0;

    for (PetscInt a = 0; a < dim; a++) phase += sites->waves[k].number[a] * (x[a] - y[a]);
    squared += sites->waves[k].weight * PetscSqr(PetscSinReal(PETSC_PI * phase) / (PETSC_PI * sites->lengths[c]));
  }
  return sites->variances[c] * Correlation(covariance->kernel, PetscMax(squared, 0));
}

PetscErrorCode CovarianceAssemble(const FathomCovariance *covariance, const FathomSites *sites, Vec like,
                                  const char name[], Mat *C)
{
  PetscLayout  rows;
  PetscScalar *entries;

  PetscFunctionBegin;
  if (covariance->matrix) {
    PetscCall(PetscObjectReference((PetscObject)(*C = covariance->matrix)));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(VecGetLayout(like, &rows));
  PetscCall(DenseCreate(like, 2, name, C));
  PetscCall(MatDenseGetArrayWrite(*C, &entries));
  for (PetscInt j = 0; j < rows->N; j++) {
    for (PetscInt i = rows->rstart; i < rows->rend; i++)
      entries[i - rows->rstart + (size_t)j * rows->n] =
        Entry(covariance, sites, i, j) * (i == j ? 1 : 1 - covariance->nugget);
  }
  PetscCall(MatDenseRestoreArrayWrite(*C, &entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Mat              C, F;
  PetscObjectState state; /* of C */
  Mat              V;     /* its eigenvectors, from the first sample on */
  Vec              roots, work;
} Precision;

static PetscErrorCode PrecisionDestroy(FathomCtxAddress address)
{
  Precision *p = *(Precision **)address;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&p->C));
  PetscCall(MatDestroy(&p->F));
  PetscCall(MatDestroy(&p->V));
  PetscCall(VecDestroy(&p->roots));
  PetscCall(VecDestroy(&p->work));
  PetscCall(PetscFree(p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetPrecision(Mat R, Precision **p)
{
  PetscFunctionBegin;
  PetscCall(MatShellGetContext(R, p));
  PetscCheck(((PetscObject)(*p)->C)->state == (*p)->state, PetscObjectComm((PetscObject)R), PETSC_ERR_ARG_WRONGSTATE,
             "The matrix of a covariance has changed since it was factored: set it again");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Precision(Mat R, Vec x, Vec y)
{
  Precision *p;

  PetscFunctionBegin;
  PetscCall(GetPrecision(R, &p));
  PetscCall(MatSolve(p->F, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSymmetric(Mat C, const char name[])
{
  Vec       x, products[2];
  PetscReal size, gap;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(C, &x, NULL));
  PetscCall(MatCreateVecs(C, &products[0], &products[1]));
  PetscCall(FathomRandomFillVec(0, FATHOM_STREAM_PROBE, 0, NULL, x));
  PetscCall(MatMult(C, x, products[0]));
  PetscCall(MatMultTranspose(C, x, products[1]));
  PetscCall(VecNorm(products[0], NORM_INFINITY, &size));
  PetscCall(VecAXPY(products[0], -1, products[1]));
  PetscCall(VecNorm(products[0], NORM_INFINITY, &gap));
  PetscCall(VecDestroy(&x));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&products[k]));
  /* What is not finite is left to the factorization, which says where. */
  PetscCheck(!(gap > 1e-10 * size), PetscObjectComm((PetscObject)C), PETSC_ERR_ARG_WRONG, "The %s is not symmetric",
             name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PrecisionCreate(PetscObject owner, Mat C, Vec like, const char name[], Mat *R)
{
  const char    *prefix = owner->prefix ? owner->prefix : "";
  PetscLayout    rows, expected;
  PetscBool      same;
  MatFactorInfo  info;
  MatFactorError error;
  PetscReal      pivot;
  PetscInt       row;
  Precision     *p;
  Mat            F;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(C, &rows, NULL));
  PetscCall(VecGetLayout(like, &expected));
  PetscCall(PetscLayoutCompare(rows, expected, &same));
  PetscCheck(same, owner->comm, PETSC_ERR_ARG_SIZ,
             "The %s must have %" PetscInt_FMT " rows, distributed like the entries of its vectors", name, expected->N);
  PetscCall(MatGetFactor(C, MATSOLVERCYCLIC, MAT_FACTOR_CHOLESKY, &F));
  PetscCall(CheckSymmetric(C, name));
  PetscCall(MatSetOptionsPrefix(F, prefix));
  PetscCall(MatFactorInfoInitialize(&info));
  info.zeropivot = 100 * PETSC_MACHINE_EPSILON;
  PetscCall(MatCholeskyFactorSymbolic(F, C, NULL, &info));
  PetscCall(MatCholeskyFactorNumeric(F, C, &info));
  PetscCall(MatFactorGetError(F, &error));
  PetscCall(MatFactorGetErrorZeroPivot(F, &pivot, &row));
  if (error) PetscCall(MatDestroy(&F));
  PetscCheck(!PetscIsInfOrNanReal(pivot), owner->comm, PETSC_ERR_FP, "The %s is not finite in row %" PetscInt_FMT, name,
             row);
  PetscCheck(!error, owner->comm, PETSC_ERR_MAT_CH_ZRPVT,
             "The %s is not positive definite: the pivot in row %" PetscInt_FMT " is %g. A smooth kernel, or points "
             "that coincide, need a nugget such as -%snugget 1e-6",
             name, row, (double)pivot, prefix);
  PetscCall(PetscNew(&p));
  *p = (Precision){.C = C, .F = F, .state = ((PetscObject)C)->state};
  PetscCall(PetscObjectReference((PetscObject)C));
  PetscCall(MatCreateSymmetricShell_Internal(like, p, MatMult_Precision, R));
  PetscCall(MatShellSetContextDestroy(*R, PrecisionDestroy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PrecisionGetCovariance(Mat R, Mat *C)
{
  Precision *p;

  PetscFunctionBegin;
  PetscCall(GetPrecision(R, &p));
  *C = p->C;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DenseDiagonalize(Mat C, Mat F, Mat V, Vec *roots)
{
  PetscLayout  rows;
  PetscReal   *values;
  PetscScalar *own;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(V, &rows, NULL));
  PetscCall(PetscMalloc1(rows->N, &values));
  PetscCall(MatCyclicEigensolve(C, F, values, V));
  PetscCall(MatCreateVecs(V, roots, NULL));
  PetscCall(VecGetArrayWrite(*roots, &own));
  for (PetscInt i = 0; i < rows->n; i++)
    own[i] = PetscSqrtReal(PetscMax(values[rows->rstart + i], PETSC_MACHINE_EPSILON * values[rows->N - 1]));
  PetscCall(VecRestoreArrayWrite(*roots, &own));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PrecisionCorrelate(Mat R, Vec x, Vec Rx)
{
  Precision *p;

  PetscFunctionBegin;
  PetscCall(GetPrecision(R, &p));
  if (!p->work) {
    /* The covariance, its factor, the eigenvectors, and four more while they are found */
    if (!p->V) PetscCall(DenseCreate(x, 7, "covariance to sample", &p->V));
    PetscCall(DenseDiagonalize(p->C, p->F, p->V, &p->roots));
    PetscCall(VecDuplicate(p->roots, &p->work));
  }
  PetscCall(MatMultTranspose(p->V, x, p->work));
  PetscCall(VecPointwiseMult(p->work, p->work, p->roots));
  PetscCall(MatMult(p->V, p->work, x));
  if (Rx) PetscCall(MatSolve(p->F, x, Rx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PrecisionGetLogDeterminant(Mat R, PetscReal *logarithm)
{
  Precision *p;

  PetscFunctionBegin;
  PetscCall(GetPrecision(R, &p));
  PetscCall(MatCyclicGetLogDeterminant(p->F, logarithm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
