static const char help[] = "Checks KSPROCG on matrices with a known spectrum.\n";

#include "check.h"

/* A = H L H, for a diagonal L and a reflection H; the preconditioner is diagonal, with an optional relative error. */
typedef struct {
  Mat         A;
  Vec         eigenvalues, normal, work, weights, exact, b, x;
  KSP         ksp;
  PetscRandom random;
  PetscReal   error;
  PetscInt    products;
} Problem;

static PetscErrorCode Reflect(Vec normal, Vec v)
{
  PetscScalar product;

  PetscFunctionBeginUser;
  PetscCall(VecDot(v, normal, &product));
  PetscCall(VecAXPY(v, -2 * product, normal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Mat A, Vec x, Vec y)
{
  Problem *p;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(A, &p));
  p->products++;
  PetscCall(VecCopy(x, y));
  PetscCall(Reflect(p->normal, y));
  PetscCall(VecPointwiseMult(y, y, p->eigenvalues));
  PetscCall(Reflect(p->normal, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Precondition(PC pc, Vec r, Vec z)
{
  Problem *p;

  PetscFunctionBeginUser;
  PetscCall(PCShellGetContext(pc, &p));
  PetscCall(VecSetRandom(p->work, p->random));
  PetscCall(VecScale(p->work, p->error));
  PetscCall(VecAXPY(p->work, 1, p->weights));
  PetscCall(VecPointwiseMult(z, r, p->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Thirty eigenvalues fall geometrically from 1e6 + 1, like those of an inverse problem; the others are 1. */
static PetscErrorCode Create(MPI_Comm comm, PetscInt n, KSP ksp, Problem *p)
{
  Vec     *vectors[] = {&p->normal, &p->work, &p->weights, &p->exact, &p->b, &p->x};
  PetscInt start, end;
  VecType  type;
  PC       pc;

  PetscFunctionBeginUser;
  *p = (Problem){.ksp = ksp};
  PetscCall(VecCreateFromOptions(comm, NULL, 1, PETSC_DECIDE, n, &p->eigenvalues));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vectors); i++) PetscCall(VecDuplicate(p->eigenvalues, vectors[i]));
  PetscCall(VecGetOwnershipRange(p->x, &start, &end));
  for (PetscInt i = start; i < end; i++) {
    PetscCall(VecSetValue(p->eigenvalues, i, i < 30 ? 1 + pow(10, 6 - 0.2 * i) : 1, INSERT_VALUES));
    PetscCall(VecSetValue(p->normal, i, sin(1 + i * i), INSERT_VALUES));
    PetscCall(VecSetValue(p->b, i, cos(3 * i * i), INSERT_VALUES));
  }
  for (Vec *v = (Vec[]){p->eigenvalues, p->normal, p->b, NULL}; *v; v++) {
    PetscCall(VecAssemblyBegin(*v));
    PetscCall(VecAssemblyEnd(*v));
  }
  PetscCall(VecNormalize(p->normal, NULL));
  PetscCall(VecSet(p->weights, 1));
  PetscCall(VecCopy(p->b, p->exact));
  PetscCall(Reflect(p->normal, p->exact));
  PetscCall(VecPointwiseDivide(p->exact, p->exact, p->eigenvalues));
  PetscCall(Reflect(p->normal, p->exact));

  PetscCall(PetscRandomCreate(comm, &p->random));
  PetscCall(MatCreateShell(comm, end - start, end - start, n, n, p, &p->A));
  PetscCall(MatShellSetOperation(p->A, MATOP_MULT, (PetscErrorCodeFn *)Multiply));
  PetscCall(VecGetType(p->x, &type));
  PetscCall(MatShellSetVecType(p->A, type));
  PetscCall(KSPSetOperators(ksp, p->A, p->A));
  PetscCall(KSPSetTolerances(ksp, 1e-8, PETSC_CURRENT, PETSC_UNLIMITED, 1000));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetContext(pc, p));
  PetscCall(PCShellSetApply(pc, Precondition));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(Problem *p)
{
  Vec *vectors[] = {&p->eigenvalues, &p->normal, &p->work, &p->weights, &p->exact, &p->b, &p->x};

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(vectors); i++) PetscCall(VecDestroy(vectors[i]));
  PetscCall(MatDestroy(&p->A));
  PetscCall(PetscRandomDestroy(&p->random));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Problem *p, KSPConvergedReason expected, PetscInt *iterations)
{
  KSPConvergedReason reason;

  PetscFunctionBeginUser;
  p->products = 0;
  PetscCall(KSPSolve(p->ksp, p->b, p->x));
  PetscCall(KSPGetConvergedReason(p->ksp, &reason));
  Check(reason == expected, "The reason is %s, not %s", KSPConvergedReasons[reason], KSPConvergedReasons[expected]);
  if (iterations) *iterations = p->products;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckResidual(Problem *p, PetscReal rtol)
{
  PetscFunctionBeginUser;
  PetscCall(MatMult(p->A, p->x, p->work));
  PetscCall(CheckVecClose("A x", p->work, p->b, rtol));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In exact arithmetic CG needs one iteration for each of the 31 distinct eigenvalues. */
static PetscErrorCode TestTermination(Problem *p)
{
  const KSPNormType norms[] = {KSP_NORM_PRECONDITIONED, KSP_NORM_UNPRECONDITIONED, KSP_NORM_NATURAL};
  PetscInt          full, bounded, plain, count;
  PetscReal         real[40], imaginary[40], largest, smallest;

  PetscFunctionBeginUser;
  PetscCall(KSPSetComputeEigenvalues(p->ksp, PETSC_TRUE));
  for (int i = 0; i < 3; i++) {
    PetscCall(KSPSetNormType(p->ksp, norms[i]));
    PetscCall(KSPROCGSetModifiedGramSchmidt(p->ksp, (PetscBool)(i == 1)));
    PetscCall(Solve(p, KSP_CONVERGED_RTOL, &full));
    PetscCall(KSPGetIterationNumber(p->ksp, &count));
    Check(full <= 32 && count == full, "%d products in %d iterations", (int)full, (int)count);
    PetscCall(CheckResidual(p, 2e-8));
    PetscCall(CheckVecClose("x", p->x, p->exact, 1e-8));
  }
  PetscCall(KSPComputeEigenvalues(p->ksp, 40, real, imaginary, &count));
  for (PetscInt i = 0; i < 20; i++) CheckClose(real[count - 1 - i] / (1 + pow(10, 6 - 0.2 * i)), 1, 1e-8);
  PetscCall(KSPComputeExtremeSingularValues(p->ksp, &largest, &smallest));
  CheckClose(largest, 1e6 + 1, 1e-4);
  CheckClose(smallest, 1, 1e-6);

  PetscCall(KSPROCGSetMaxVectors(p->ksp, 20));
  PetscCall(Solve(p, KSP_CONVERGED_RTOL, &bounded));
  PetscCall(CheckResidual(p, 2e-8));
  PetscCall(KSPROCGSetMaxVectors(p->ksp, 0));
  PetscCall(Solve(p, KSP_CONVERGED_RTOL, &plain));
  PetscCall(CheckResidual(p, 2e-8));
  Check(bounded < plain && 3 * full < plain, "%d, %d and %d iterations", (int)full, (int)bounded, (int)plain);
  PetscCall(KSPROCGSetMaxVectors(p->ksp, PETSC_DETERMINE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestRightHandSides(Problem *p)
{
  PetscInt  products;
  PetscReal norm, objective, product;

  PetscFunctionBeginUser;
  for (PetscReal *scale = (PetscReal[]){1e-30, 1e60, 1e-30, 0}; *scale != 0; scale++) {
    PetscCall(VecScale(p->b, *scale));
    PetscCall(Solve(p, KSP_CONVERGED_RTOL, NULL));
    PetscCall(CheckResidual(p, 2e-8));
  }
  PetscCall(KSPSetInitialGuessNonzero(p->ksp, PETSC_TRUE));
  PetscCall(VecScale(p->x, 0.5));
  PetscCall(Solve(p, KSP_CONVERGED_RTOL, NULL));
  PetscCall(CheckResidual(p, 2e-8));
  PetscCall(KSPCGGetObjFcn(p->ksp, &objective));
  PetscCall(VecDot(p->b, p->exact, &product));
  CheckClose(objective, -0.5 * product, 1e-7 * product);
  PetscCall(KSPSetInitialGuessNonzero(p->ksp, PETSC_FALSE));

  PetscCall(VecZeroEntries(p->b));
  PetscCall(Solve(p, KSP_CONVERGED_ATOL, &products));
  PetscCall(VecNorm(p->x, NORM_2, &norm));
  Check(norm == 0 && !products, "A zero right-hand side gave a norm of %g", (double)norm);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A preconditioner in single precision, or worse, must not falsify the residual. */
static PetscErrorCode TestInexactPreconditioner(Problem *p)
{
  PetscInt products, plain;

  PetscFunctionBeginUser;
  PetscCall(KSPSetTolerances(p->ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 5000));
  for (int digits = 7; digits >= 3; digits -= 2) {
    p->error = pow(10, -digits);
    PetscCall(KSPROCGSetMaxVectors(p->ksp, 0));
    PetscCall(Solve(p, KSP_CONVERGED_RTOL, &plain));
    PetscCall(KSPROCGSetMaxVectors(p->ksp, PETSC_DETERMINE));
    PetscCall(Solve(p, KSP_CONVERGED_RTOL, &products));
    PetscCall(CheckResidual(p, 2e-8));
    Check(products < (p->error < 1e-6 ? 0.5 : 1.5) * plain, "%d iterations against %d of plain CG", (int)products,
          (int)plain);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* KSPSTCG takes the same step, as long as rounding has not yet parted the two. */
static PetscErrorCode CheckTrustRegion(Problem *p, PetscBool preconditioned, PetscReal radius,
                                       KSPConvergedReason reason)
{
  PetscReal norm, square, objective, product;
  KSP       stcg;
  PC        pc;

  PetscFunctionBeginUser;
  PetscCall(KSPROCGSetPreconditionedRadius(p->ksp, preconditioned));
  PetscCall(KSPCGSetRadius(p->ksp, radius));
  PetscCall(Solve(p, reason, NULL));
  PetscCall(KSPCGGetNormD(p->ksp, &norm));
  CheckClose(norm, radius, 1e-10 * radius);
  if (preconditioned) PetscCall(VecPointwiseDivide(p->work, p->x, p->weights));
  PetscCall(VecDot(p->x, preconditioned ? p->work : p->x, &square));
  CheckClose(sqrt(square), radius, 1e-10 * radius);
  PetscCall(MatMult(p->A, p->x, p->work));
  PetscCall(VecAXPBY(p->work, -1, 0.5, p->b));
  PetscCall(VecDot(p->x, p->work, &product));
  PetscCall(KSPCGGetObjFcn(p->ksp, &objective));
  CheckClose(objective, product, -1e-10 * product);
  if (preconditioned) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(KSPCreate(PetscObjectComm((PetscObject)p->A), &stcg));
  PetscCall(KSPSetType(stcg, KSPSTCG));
  PetscCall(KSPGetPC(p->ksp, &pc));
  PetscCall(KSPSetPC(stcg, pc));
  PetscCall(KSPCGSetRadius(stcg, radius));
  PetscCall(KSPSolve(stcg, p->b, p->exact));
  PetscCall(KSPCGGetObjFcn(stcg, &product));
  if (reason == KSP_CONVERGED_STEP_LENGTH) PetscCall(CheckVecClose("The step", p->x, p->exact, 1e-10));
  Check(objective <= product * (1 - 1e-10), "The objective %g is above that of KSPSTCG", (double)objective);
  PetscCall(KSPDestroy(&stcg));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestStops(Problem *p)
{
  PetscFunctionBeginUser;
  PetscCall(VecLog(p->eigenvalues));
  PetscCall(VecShift(p->eigenvalues, 1));
  PetscCall(VecSetRandom(p->weights, p->random));
  PetscCall(VecShift(p->weights, 0.5));
  for (int i = 0; i < 2; i++) PetscCall(CheckTrustRegion(p, (PetscBool)i, 4.5, KSP_CONVERGED_STEP_LENGTH));
  PetscCall(VecShift(p->eigenvalues, -1.5));
  for (int i = 0; i < 2; i++) PetscCall(CheckTrustRegion(p, (PetscBool)i, 1e4, KSP_CONVERGED_NEG_CURVE));

  PetscCall(KSPCGSetRadius(p->ksp, 0));
  PetscCall(Solve(p, KSP_DIVERGED_INDEFINITE_MAT, NULL));
  PetscCall(VecSet(p->eigenvalues, -1));
  PetscCall(KSPSetConvergedNegativeCurvature(p->ksp, PETSC_TRUE));
  PetscCall(Solve(p, KSP_CONVERGED_NEG_CURVE, NULL));
  PetscCall(VecPointwiseMult(p->exact, p->weights, p->b));
  PetscCall(CheckVecClose("The step along negative curvature", p->x, p->exact, 1e-15));

  PetscCall(VecSet(p->eigenvalues, 1));
  PetscCall(KSPSetTolerances(p->ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 2));
  PetscCall(Solve(p, KSP_DIVERGED_ITS, NULL));
  PetscCall(KSPSetNormType(p->ksp, KSP_NORM_NONE));
  PetscCall(KSPSetConvergenceTest(p->ksp, KSPConvergedSkip, NULL, NULL));
  PetscCall(Solve(p, KSP_CONVERGED_ITS, NULL));
  PetscCall(VecScale(p->weights, -1));
  PetscCall(Solve(p, KSP_DIVERGED_INDEFINITE_PC, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestNaN(Problem *p)
{
  PetscMPIInt  rank;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)p->A), &rank));
  PetscCall(VecGetArray(p->eigenvalues, &values));
  if (!rank) values[0] = NAN;
  PetscCall(VecRestoreArray(p->eigenvalues, &values));
  PetscCall(Solve(p, KSP_DIVERGED_NANORINF, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscErrorCode (*const tests[])(Problem *) = {TestTermination, TestRightHandSides, TestInexactPreconditioner, TestNaN,
                                                TestStops};
  MPI_Comm    comm;
  PetscMPIInt rank;
  KSP         ksp;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  /* Pairs of ranks work apart, and one solver meets a new size in each test. */
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_split(PETSC_COMM_WORLD, rank / 2, rank, &comm));
  PetscCall(KSPCreate(comm, &ksp));
  PetscCall(KSPSetType(ksp, KSPROCG));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(tests); i++) {
    Problem problem;

    PetscCall(Create(comm, 96 + (PetscInt)i, ksp, &problem));
    PetscCall(KSPSetFromOptions(ksp));
    PetscCall(tests[i](&problem));
    PetscCall(KSPReset(ksp));
    PetscCall(Destroy(&problem));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCallMPI(MPI_Comm_free(&comm));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST all ranks=1,2
// TEST negative_bound fails="stored residuals cannot be -7" : -ksp_rocg_max_vectors -7
// TEST kokkos ranks=2 requires=kokkos : -vec_type kokkos
