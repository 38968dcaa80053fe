/*
  KSPROCG: what one solve has learnt of the matrix, as a preconditioner for the next. The stored residuals are a Lanczos
  basis, so its Ritz vectors and their products with the matrix cost no further product.
*/
#include <petscblaslapack.h>
#include "src/ksp/rocg.h"

/* A Ritz value within this factor of 1 shows nothing that the preconditioner lacks. */
static const PetscReal leastSurprise = 1.2;

PetscErrorCode KSPROCGPrecondition_Internal(KSP ksp, Vec r, Vec z, PetscReal *rho)
{
  KSP_ROCG *cg = (KSP_ROCG *)ksp->data;

  PetscFunctionBegin;
  if (!cg->pairs.n) {
    PetscCall(KSP_PCApply(ksp, r, z));
    if (rho) PetscCall(VecDot(r, z, rho));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  const Vec deflated = ksp->work[3];

  PetscCall(PetscLogEventBegin(KSPROCG_Recycle, ksp, 0, 0, 0));
  PetscCall(PairsDeflate(&cg->pairs, r, r, deflated));
  PetscCall(PetscLogEventEnd(KSPROCG_Recycle, ksp, 0, 0, 0));
  PetscCall(KSP_PCApply(ksp, deflated, z));
  PetscCall(PetscLogEventBegin(KSPROCG_Recycle, ksp, 0, 0, 0));
  PetscCall(PairsCorrect(&cg->pairs, z, z, z, rho ? deflated : NULL, rho));
  PetscCall(PetscLogEventEnd(KSPROCG_Recycle, ksp, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One rank does it for all, since processors of different kinds may choose different vectors in a cluster. */
static PetscErrorCode ComputeRitzPairs(KSP ksp, PetscInt k, PetscReal values[], PetscReal vectors[])
{
  const KSP_ROCG *cg = (KSP_ROCG *)ksp->data;
  PetscReal      *subdiagonal, *work;
  PetscBLASInt    n, info = 0;
  PetscMPIInt     rank, count;

  PetscFunctionBegin;
  PetscCall(PetscBLASIntCast(k, &n));
  PetscCall(PetscMPIIntCast((PetscInt64)k * k, &count));
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)ksp), &rank));
  if (!rank) {
    PetscCall(PetscMalloc2(k + 1, &subdiagonal, 2 * k, &work));
    PetscCall(PetscArraycpy(values, cg->diagonal, k));
    /* The residuals are the Lanczos vectors with every other sign changed. */
    for (PetscInt j = 0; j < k; j++) subdiagonal[j] = -cg->subdiagonal[j];
    PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
    PetscCallBLAS("LAPACKstev", LAPACKREALstev_("V", &n, values, subdiagonal + 1, vectors, &n, work, &info));
    PetscCall(PetscFPTrapPop());
    PetscCall(PetscFree2(subdiagonal, work));
    if (info) PetscCall(PetscArrayzero(values, k));
  }
  PetscCallMPI(MPI_Bcast(values, (PetscMPIInt)k, MPIU_REAL, 0, PetscObjectComm((PetscObject)ksp)));
  PetscCallMPI(MPI_Bcast(vectors, count, MPIU_REAL, 0, PetscObjectComm((PetscObject)ksp)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  With c an eigenvector of the Lanczos matrix of order k, divided by the roots of rho, s = Z c has the product
  A s = theta R c - c[k - 1] r[k] / alpha[k - 1].
*/
PetscErrorCode KSPROCGLearn_Internal(KSP ksp)
{
  KSP_ROCG      *cg = (KSP_ROCG *)ksp->data;
  const PetscInt k  = cg->nLanczos > cg->nStored ? cg->nStored - 1 : cg->nLanczos;
  const Vec      s = ksp->work[1], y = ksp->work[2];
  PetscReal     *values, *vectors, *weights, pivot = 1;

  PetscFunctionBegin;
  if (k <= 0 || !cg->pairs.max || cg->radius > 0 || cg->nRestarts) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(KSPROCG_Recycle, ksp, 0, 0, 0));
  PetscCall(PetscMalloc3(k, &values, (size_t)k * k, &vectors, k + 1, &weights));
  PetscCall(ComputeRitzPairs(ksp, k, values, vectors));
  for (PetscInt j = 0; j < k; j++) pivot = cg->diagonal[j] - PetscSqr(cg->subdiagonal[j]) / pivot; /* 1 / alpha[j] */
  for (PetscInt i = 0; i < k; i++) {
    const PetscReal surprise = values[i] > 0 ? PetscMax(values[i], 1 / values[i]) : 0;
    PetscReal      *c        = &vectors[(size_t)i * k];

    if (surprise < leastSurprise || !PairsWants(&cg->pairs, surprise)) continue;
    for (PetscInt j = 0; j < k; j++) c[j] /= PetscSqrtReal(cg->rho[j]);
    for (PetscInt j = 0; j < k; j++) weights[j] = values[i] * c[j];
    weights[k] = -c[k - 1] * pivot;
    PetscCall(StoreCombine(&cg->z, 0, k, c, 0, NULL, s));
    if (k < cg->nStored) PetscCall(StoreCombine(&cg->r, 0, k + 1, weights, 0, NULL, y));
    else PetscCall(StoreCombine(&cg->r, 0, k, weights, weights[k], ksp->work[0], y));
    PetscCall(PairsAdd(&cg->pairs, s, y, y, surprise));
  }
  PetscCall(PetscFree3(values, vectors, weights));
  PetscCall(PetscLogEventEnd(KSPROCG_Recycle, ksp, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPROCGSetMaxPairs - Sets how many pairs of vectors `KSPROCG` may carry from one solve to the next

  Logically Collective

  Input Parameters:
+ ksp - the solver
- n   - the bound; 0, the default, makes each solve start afresh

  Options Database Key:
. -ksp_rocg_max_pairs n - the bound

  Level: advanced

  Notes:
  Each solve leaves its Ritz vectors s and their products A s, which update the preconditioner of later solves as in
  limited-memory BFGS. That pays if the matrix changes little, and the preconditioner leaves most eigenvalues near 1.

  A pair takes two vectors, allocated when first needed. Past the bound, those whose Ritz values were nearest to 1 go.
  A solve with a radius leaves none, nor do the iterations after a restart.

.seealso: `KSPROCG`, `KSPROCGGetPairs()`, `KSPROCGForgetPairs()`
@*/
PetscErrorCode KSPROCGSetMaxPairs(KSP ksp, PetscInt n)
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscCall(KSPROCGGet_Internal(ksp, PETSC_FALSE, &cg));
  PetscValidLogicalCollectiveInt(ksp, n, 2);
  if (!cg) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(n >= 0, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of recycled pairs cannot be %" PetscInt_FMT, n);
  if (n < cg->pairs.n) PetscCall(PairsReset(&cg->pairs));
  cg->pairs.max = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPROCGGetPairs_Internal(KSP ksp, const FathomPairs **pairs)
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscCall(KSPROCGGet_Internal(ksp, PETSC_FALSE, &cg));
  *pairs = cg ? &cg->pairs : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  KSPROCGGetPairs - Gets the pairs that `KSPROCG` carries, from the oldest

  Collective if it gets the vectors

  Input Parameter:
. ksp - the solver; one of another type has none

  Output Parameters:
+ n     - their number
. s     - the Ritz vectors, or pass `NULL`
. y     - their products with the matrix of their solve, or pass `NULL`; s'y is 1
- worth - the Ritz value of each or its inverse, whichever is larger; or pass `NULL`

  Level: advanced

  Note:
  The vectors are copies. All are valid until the next solve.

.seealso: `KSPROCG`, `KSPROCGSetMaxPairs()`
@*/
PetscErrorCode KSPROCGGetPairs(KSP ksp, PetscInt *n, const Vec *s[], const Vec *y[], const PetscReal *worth[])
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscAssertPointer(n, 2);
  PetscCall(KSPROCGGet_Internal(ksp, PETSC_FALSE, &cg));
  *n = cg ? cg->pairs.n : 0;
  if (*n && (s || y)) {
    if (cg->nCopies != 2 * *n || !cg->copies) {
      PetscCall(VecDestroyVecs(cg->nCopies, &cg->copies));
      PetscCall(VecDuplicateVecs(ksp->work[0], cg->nCopies = 2 * *n, &cg->copies));
    }
    for (PetscInt j = 0; j < *n; j++) PetscCall(PairsGet(&cg->pairs, j, cg->copies[j], cg->copies[*n + j]));
  }
  if (s) *s = *n ? cg->copies : NULL;
  if (y) *y = *n ? cg->copies + *n : NULL;
  if (worth) *worth = cg ? cg->pairs.worth : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPROCGForgetPairs - Makes the next solve of `KSPROCG` start afresh, as it should after the matrix has changed much

  Collective

  Input Parameter:
. ksp - the solver; one of another type is left alone

  Level: advanced

.seealso: `KSPROCG`, `KSPROCGSetMaxPairs()`
@*/
PetscErrorCode KSPROCGForgetPairs(KSP ksp)
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscCall(KSPROCGGet_Internal(ksp, PETSC_FALSE, &cg));
  if (cg) PetscCall(PairsReset(&cg->pairs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPROCGApplyPreconditioner - Applies the preconditioner of `KSPROCG`, as its pairs have updated it

  Collective

  Input Parameters:
+ ksp - the solver, with its operators
- r   - the vector

  Output Parameter:
. z - the result, which approximates the solution for the right-hand side `r`

  Level: advanced

.seealso: `KSPROCG`, `KSPROCGSetMaxPairs()`, `PCApply()`
@*/
PetscErrorCode KSPROCGApplyPreconditioner(KSP ksp, Vec r, Vec z)
{
  KSP_ROCG *cg = NULL;

  PetscFunctionBegin;
  PetscCall(KSPROCGGet_Internal(ksp, PETSC_TRUE, &cg));
  PetscCall(KSPROCGPrecondition_Internal(ksp, r, z, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
