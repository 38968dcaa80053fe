/*
  The iteration of KSPROCG: conjugate gradients for A x = b with a preconditioner B, in which each residual is made
  B-orthogonal to the stored ones before B is applied to it, and with the stops of Steihaug and Toint.
*/
#include <petscblaslapack.h>
#include "src/ksp/rocg.h"
#include "src/sys/kernels.h"

/* Inner products of the solution x and the direction d, in the norm of the radius. */
typedef struct {
  PetscReal xx, xd, dd;
} Lengths;

PetscErrorCode KSPReset_ROCG(KSP ksp)
{
  KSP_ROCG *cg = (KSP_ROCG *)ksp->data;

  PetscFunctionBegin;
  PetscCall(StoreReset(&cg->r));
  PetscCall(StoreReset(&cg->z));
  PetscCall(PairsReset(&cg->pairs));
  PetscCall(VecDestroyVecs(cg->nCopies, &cg->copies));
  PetscCall(PetscFree(cg->rho));
  PetscCall(PetscFree(cg->coefficients));
  PetscCall(PetscFree(cg->removed));
  PetscCall(PetscFree(cg->diagonal));
  PetscCall(PetscFree(cg->subdiagonal));
  cg->nStored = cg->nAllocated = cg->capacity = cg->nLanczos = cg->lanczosCapacity = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A full basis keeps its first residuals: they span the Ritz vectors that converge first, which rounding brings back. */
static PetscErrorCode Store(KSP_ROCG *cg, Vec r, Vec z, PetscReal rho)
{
  const PetscInt j = cg->nStored;

  PetscFunctionBegin;
  if (j == cg->maxVectors) PetscFunctionReturn(PETSC_SUCCESS);
  if (j == cg->capacity) {
    cg->capacity = 2 * j + 16;
    PetscCall(PetscRealloc(cg->capacity * sizeof(PetscReal), &cg->rho));
    PetscCall(PetscRealloc(cg->capacity * sizeof(PetscScalar), &cg->coefficients));
    PetscCall(PetscRealloc(cg->capacity * sizeof(PetscScalar), &cg->removed));
  }
  PetscCall(StoreSet(&cg->r, j, 1, r));
  PetscCall(StoreSet(&cg->z, j, 1, z));
  cg->nAllocated = PetscMax(cg->nAllocated, j + 1);
  cg->rho[j]     = rho;
  cg->removed[j] = 0;
  cg->nStored++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One pass of Gram-Schmidt. drift is the squared natural norm of all that r has lost since the basis was begun. */
static PetscErrorCode Orthogonalize(KSP ksp, Vec r, PetscReal *drift)
{
  KSP_ROCG      *cg    = (KSP_ROCG *)ksp->data;
  const PetscInt block = cg->modified ? 1 : cg->nStored;

  PetscFunctionBegin;
  *drift = 0;
  PetscCall(PetscLogEventBegin(KSPROCG_Orthogonalize, ksp, 0, 0, 0));
  for (PetscInt first = 0; first < cg->nStored; first += block) {
    PetscCall(StoreDot(&cg->z, first, block, NULL, r, &cg->coefficients[first]));
    for (PetscInt j = first; j < first + block; j++) {
      /* The preconditioned residual is not finite either, which ends the solve. */
      if (PetscIsInfOrNanScalar(cg->coefficients[j])) cg->coefficients[j] = 0;
      cg->coefficients[j] /= -cg->rho[j];
      cg->removed[j] -= cg->coefficients[j];
      *drift += cg->removed[j] * cg->rho[j] * cg->removed[j];
    }
    PetscCall(StoreCombine(&cg->r, first, block, &cg->coefficients[first], 1, r, r));
  }
  PetscCall(PetscLogEventEnd(KSPROCG_Orthogonalize, ksp, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets ksp->reason if the solve ends at this residual. */
static PetscErrorCode Test(KSP ksp, Vec r, Vec z, PetscReal rho)
{
  PetscReal norm = 0;

  PetscFunctionBegin;
  KSPCheckNorm(ksp, rho);
  if (ksp->normtype == KSP_NORM_NATURAL) norm = PetscSqrtReal(PetscAbsReal(rho));
  else if (ksp->normtype != KSP_NORM_NONE)
    PetscCall(VecNorm(ksp->normtype == KSP_NORM_PRECONDITIONED ? z : r, NORM_2, &norm));
  ksp->rnorm = norm;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPMonitor(ksp, ksp->its, norm));
  PetscCall((*ksp->converged)(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  if (ksp->reason) PetscFunctionReturn(PETSC_SUCCESS);
  if (rho == 0 && norm == 0) ksp->reason = KSP_CONVERGED_ATOL;
  else if (rho <= 0) ksp->reason = KSP_DIVERGED_INDEFINITE_PC;
  else if (ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The step along d that reaches the radius: the forward one, or that of the two which lowers the objective more. */
static PetscReal StepToBoundary(Lengths l, PetscReal radius, PetscReal rho, PetscReal curvature)
{
  const PetscReal room = PetscMax(radius * radius - l.xx, 0) / l.dd, middle = -l.xd / l.dd;
  const PetscReal far  = middle + PetscCopysignReal(PetscSqrtReal(middle * middle + room), middle);
  const PetscReal near = far == 0 ? 0 : -room / far;

  /* The objective changes by t (t curvature / 2 - rho). */
  return curvature > 0 || curvature * middle <= rho ? PetscMax(near, far) : PetscMin(near, far);
}

/* Adds the row of the Lanczos matrix that follows from this iteration's alpha and the previous one's alpha and beta. */
static PetscErrorCode ExtendLanczos(KSP_ROCG *cg, PetscReal alpha, PetscReal lastAlpha, PetscReal lastBeta)
{
  const PetscInt i = cg->nLanczos++;

  PetscFunctionBegin;
  if (i == cg->lanczosCapacity) {
    cg->lanczosCapacity = 2 * i + 16;
    PetscCall(PetscRealloc(cg->lanczosCapacity * sizeof(PetscReal), &cg->diagonal));
    PetscCall(PetscRealloc(cg->lanczosCapacity * sizeof(PetscReal), &cg->subdiagonal));
  }
  cg->diagonal[i]    = 1 / alpha + lastBeta / lastAlpha;
  cg->subdiagonal[i] = PetscSqrtReal(lastBeta) / lastAlpha;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Iterate(KSP ksp, Mat A, Lengths *l)
{
  KSP_ROCG *cg = (KSP_ROCG *)ksp->data;
  Vec       x = ksp->vec_sol, r = ksp->work[0], z = ksp->work[1], d = ksp->work[2], Ad = z;
  PetscReal rho, alpha = 1, beta = 0;
  PetscBool plain = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(KSPROCGPrecondition_Internal(ksp, r, z, &rho));
  PetscCall(Test(ksp, r, z, rho));
  while (!ksp->reason) {
    const PetscReal lastAlpha = alpha, lastRho = rho;
    PetscReal       curvature, drift;

    if (!plain) PetscCall(Store(cg, r, z, rho));
    if (beta == 0) PetscCall(VecCopy(z, d));
    else PetscCall(VecAYPX(d, beta, z));
    if (cg->preconditionedRadius) {
      /* r is orthogonal to the last direction and, but for a restart, to x. */
      l->xd *= beta;
      l->dd = rho + beta * beta * l->dd;
      if (cg->nRestarts) {
        PetscReal xr;

        PetscCall(VecDot(x, r, &xr));
        l->xd += xr;
      }
    } else if (cg->radius > 0) PetscCall(VecDotNorm2(x, d, &l->xd, &l->dd));

    ksp->its++;
    PetscCall(KSP_MatMult(ksp, A, d, Ad));
    PetscCall(VecDot(d, Ad, &curvature));
    KSPCheckDot(ksp, curvature);
    if (curvature <= 0) {
      const PetscBool expected = (PetscBool)(ksp->converged_neg_curve || cg->radius > 0);

      PetscCall(PetscInfo(ksp, "Curvature %g at iteration %" PetscInt_FMT "\n", (double)curvature, ksp->its));
      ksp->reason = expected ? KSP_CONVERGED_NEG_CURVE : KSP_DIVERGED_INDEFINITE_MAT;
      alpha       = expected && ksp->its == 1 ? 1 : 0;
    } else {
      alpha = rho / curvature;
      if ((ksp->calc_sings || cg->pairs.max) && !cg->nRestarts) PetscCall(ExtendLanczos(cg, alpha, lastAlpha, beta));
      if (cg->radius > 0 && l->xx + alpha * (2 * l->xd + alpha * l->dd) >= cg->radius * cg->radius)
        ksp->reason = KSP_CONVERGED_STEP_LENGTH;
    }
    if (ksp->reason && cg->radius > 0) alpha = StepToBoundary(*l, cg->radius, rho, curvature);
    PetscCall(VecAXPY(x, alpha, d));
    cg->objective += alpha * (0.5 * alpha * curvature - rho);
    l->xx += alpha * (2 * l->xd + alpha * l->dd);
    l->xd += alpha * l->dd;
    if (ksp->reason) break;

    PetscCall(VecAXPY(r, -alpha, Ad));
    PetscCall(Orthogonalize(ksp, r, &drift));
    PetscCall(KSPROCGPrecondition_Internal(ksp, r, z, &rho));
    beta = rho / lastRho;
    /* What the projections removed is still in the true residual. Once it matters, put it back and start afresh. */
    if (cg->restartOnDrift && cg->nStored && drift > 0.25 * PetscAbsReal(rho)) {
      PetscCall(PetscInfo(ksp, "Restart at iteration %" PetscInt_FMT "\n", ksp->its));
      PetscCall(KSPROCGLearn_Internal(ksp));
      PetscCall(StoreCombine(&cg->r, 0, cg->nStored, cg->removed, 1, r, r));
      PetscCall(KSPROCGPrecondition_Internal(ksp, r, z, &rho));
      /* Errors that leave a whole basis with so little gain would spoil the next one too. */
      plain       = (PetscBool)(rho > 0.25 * cg->rho[0]);
      beta        = 0;
      cg->nStored = 0;
      cg->nRestarts++;
    }
    PetscCall(Test(ksp, r, z, rho));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A device keeps it, since it is slow to allocate and waits to free. */
static PetscErrorCode ReleaseBasis(KSP_ROCG *cg)
{
  PetscBool teams;

  PetscFunctionBegin;
  PetscCall(KernelsGetTeams(&teams, NULL));
  if (teams) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(StoreReset(&cg->r));
  PetscCall(StoreReset(&cg->z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPSolve_ROCG(KSP ksp)
{
  KSP_ROCG *cg = (KSP_ROCG *)ksp->data;
  Vec       x = ksp->vec_sol, b = ksp->vec_rhs, r = ksp->work[0];
  Lengths   lengths = {0, 0, 0};
  Mat       A;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(ksp->pc, &A, NULL));
  ksp->its    = 0;
  cg->nStored = cg->nLanczos = cg->nRestarts = 0;
  cg->objective                              = 0;
  if (ksp->guess_zero || cg->radius > 0) {
    PetscCall(VecZeroEntries(x));
    PetscCall(VecCopy(b, r));
  } else {
    PetscScalar products[2];

    PetscCall(KSP_MatMult(ksp, A, x, r));
    PetscCall(VecAYPX(r, -1, b));
    PetscCall(VecMDot(x, 2, (Vec[]){b, r}, products));
    cg->objective = -0.5 * (products[0] + products[1]);
  }
  /* The set-up of the preconditioner may have failed on some ranks only; the first inner product tells the others. */
  PetscCall(VecFlag(r, ksp->reason == KSP_DIVERGED_PC_FAILED));
  ksp->reason = KSP_CONVERGED_ITERATING;
  PetscCall(Iterate(ksp, A, &lengths));
  if (ksp->reason > 0 || ksp->reason == KSP_DIVERGED_ITS) PetscCall(KSPROCGLearn_Internal(ksp));
  PetscCall(ReleaseBasis(cg));
  if (cg->preconditionedRadius || cg->radius > 0) cg->stepNorm = PetscSqrtReal(lengths.xx);
  else PetscCall(VecNorm(x, NORM_2, &cg->stepNorm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Ritz values in increasing order, in an array that the caller frees. */
static PetscErrorCode ComputeRitzValues(const KSP_ROCG *cg, PetscReal *values[])
{
  PetscReal   *subdiagonal, unused = 0;
  PetscBLASInt n, one = 1, info = 0;

  PetscFunctionBegin;
  PetscCall(PetscBLASIntCast(cg->nLanczos, &n));
  PetscCall(PetscMalloc1(2 * n + 2, values));
  subdiagonal = *values + n;
  PetscCall(PetscArraycpy(*values, cg->diagonal, n));
  PetscCall(PetscArraycpy(subdiagonal, cg->subdiagonal, n));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  PetscCallBLAS("LAPACKstev", LAPACKREALstev_("N", &n, *values, subdiagonal + 1, &unused, &one, &unused, &info));
  PetscCall(PetscFPTrapPop());
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's stev failed with code %d", (int)info);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPComputeEigenvalues_ROCG(KSP ksp, PetscInt size, PetscReal real[], PetscReal imaginary[],
                                          PetscInt *count)
{
  const KSP_ROCG *cg = (KSP_ROCG *)ksp->data;
  PetscReal      *values;

  PetscFunctionBegin;
  PetscCheck(size >= cg->nLanczos, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_SIZ,
             "The arrays hold %" PetscInt_FMT " of the %" PetscInt_FMT " eigenvalues", size, cg->nLanczos);
  *count = cg->nLanczos;
  PetscCall(ComputeRitzValues(cg, &values));
  PetscCall(PetscArraycpy(real, values, *count));
  PetscCall(PetscArrayzero(imaginary, *count));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPComputeExtremeSingularValues_ROCG(KSP ksp, PetscReal *largest, PetscReal *smallest)
{
  const KSP_ROCG *cg = (KSP_ROCG *)ksp->data;
  PetscReal      *values;

  PetscFunctionBegin;
  PetscCall(ComputeRitzValues(cg, &values));
  *smallest = cg->nLanczos ? values[0] : 1;
  *largest  = cg->nLanczos ? values[cg->nLanczos - 1] : 1;
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
