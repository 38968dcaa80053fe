static const char help[] =
  "Tests that CONVERGED means with -type, a single-precision PC, what it means with any other.\n";

#include <petsc/private/kspimpl.h>
#include <petscdmda.h>
#include "problem.h"

typedef enum { PLAIN, PATCH, RANDOM, STRIPES, INCLUSION } Kind;

typedef struct {
  char      type[32];
  PetscInt  n;
  PetscBool neumann;
  PetscReal rtol;
  DM        grid;
  Mat       A;
  Vec       b, x, exact;
} Setting;

/* The options that put a PC inside each preconditioner; the last takes its type. */
static const char *const nestings[] = {
  "-pc_type",
  "-pc_type bjacobi -sub_pc_type",
  "-pc_type asm -pc_asm_type basic -sub_pc_type",
  ("-pc_type mg -pc_mg_levels 2 -pc_mg_galerkin -mg_levels_ksp_type richardson -mg_levels_ksp_max_it 1 "
   "-mg_levels_pc_type"),
  "-pc_type mg -pc_mg_levels 2 -pc_mg_galerkin -mg_coarse_pc_type",
  ("-pc_type fieldsplit -pc_fieldsplit_type additive -pc_fieldsplit_block_size 3 -pc_fieldsplit_0_fields 0,1 "
   "-pc_fieldsplit_1_fields 2 -pc_fieldsplit_dm_splits 0 -fieldsplit_1_pc_type jacobi "
   "-fieldsplit_0_pc_amgsingle_numfunctions 1 -fieldsplit_0_pc_type"),
  "-pc_type composite -pc_composite_type additive -pc_composite_pcs",
  "-pc_type ksp -ksp_ksp_type richardson -ksp_ksp_max_it 2 -ksp_pc_type",
  "-pc_type redundant -redundant_pc_type",
  "-pc_type telescope -pc_telescope_ignore_dm -telescope_ksp_type preonly -telescope_pc_type",
  "-pc_type pmg -pmg_coarse_pc_type"};

static PetscBool InPatch(const Setting *s, PetscInt i, PetscInt j)
{
  return 3 * i / s->n == 1 && 3 * j / s->n == 1;
}

/* A row of the five-point Laplacian. The factor is the conductivity of an inclusion, or else scales some rows. */
static PetscErrorCode SetRow(const Setting *s, Kind kind, PetscReal factor, PetscInt i, PetscInt j)
{
  const PetscReal powers[INCLUSION + 1] = {
    [PATCH] = InPatch(s, i, j), [RANDOM] = PetscSinReal(0.37 * i * i + 1.3 * j * (i + j)) / 2, [STRIPES] = j % 2};
  MatStencil at[] = {
    {.j = j, .i = i}, {.j = j - 1, .i = i}, {.j = j, .i = i - 1}, {.j = j, .i = i + 1}, {.j = j + 1, .i = i}};
  PetscScalar values[5] = {0};

  PetscFunctionBeginUser;
  for (int k = 1; k < 5; k++) {
    const PetscBool stiff = kind == INCLUSION && InPatch(s, i, j) && InPatch(s, at[k].i, at[k].j);

    if (PetscMin(at[k].i, at[k].j) < 0 || PetscMax(at[k].i, at[k].j) == s->n) at[k].i = -1;
    values[k] = -PetscPowReal(factor, stiff ? 1 : powers[kind]) / 3;
    if (at[k].i >= 0 || !s->neumann) values[0] -= values[k];
  }
  PetscCall(MatSetValuesStencil(s->A, 1, at, 5, at, values, INSERT_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Fills the matrix, and makes the load that of a known solution: a smooth one, or a rough one across an inclusion. */
static PetscErrorCode Fill(const Setting *s, Kind kind, PetscReal factor)
{
  DMDALocalInfo grid;
  PetscScalar **u;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(s->grid, &grid));
  PetscCall(DMDAVecGetArray(s->grid, s->exact, &u));
  for (PetscInt j = grid.ys; j < grid.ys + grid.ym; j++) {
    for (PetscInt i = 0; i < s->n; i++) {
      PetscCall(SetRow(s, kind, factor, i, j));
      u[j][i] = (i + 1.0) * (s->n - i) * (j + 1.0) * (s->n - j) * (s->neumann ? 2 * i + 1 - s->n : 1);
    }
  }
  PetscCall(DMDAVecRestoreArray(s->grid, s->exact, &u));
  if (kind == INCLUSION) PetscCall(FillVector(s->exact, 1));
  PetscCall(MatAssemblyBegin(s->A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(s->A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatMult(s->A, s->exact, s->b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix holds an interpolation, which gives pmg a level of its own. */
static PetscErrorCode CreateSystem(Setting *s)
{
  DM  coarse;
  Mat P;

  PetscFunctionBeginUser;
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, s->n, s->n, 1,
                         PETSC_DECIDE, 1, 1, NULL, NULL, &s->grid));
  PetscCall(DMSetFromOptions(s->grid));
  PetscCall(DMSetUp(s->grid));
  PetscCall(DMCreateMatrix(s->grid, &s->A));
  PetscCall(MatCreateVecs(s->A, &s->x, &s->b));
  PetscCall(VecDuplicate(s->x, &s->exact));
  PetscCall(DMCoarsen(s->grid, PETSC_COMM_WORLD, &coarse));
  PetscCall(DMCreateInterpolation(coarse, s->grid, &P, NULL));
  PetscCall(PetscObjectCompose((PetscObject)s->A, "pmg_interpolation", (PetscObject)P));
  PetscCall(MatDestroy(&P));
  PetscCall(DMDestroy(&coarse));
  if (s->neumann) {
    MatNullSpace constants;

    PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
    PetscCall(MatSetNullSpace(s->A, constants));
    PetscCall(MatNullSpaceDestroy(&constants));
  }
  PetscCall(Fill(s, PLAIN, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePC(const Setting *s, const char nesting[], const char type[], PetscOptions *options, PC *pc)
{
  char text[512];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(text, sizeof(text), "-pc_gmg_warnings 0 -pc_pmg_warnings 0 %s %s", nesting, type));
  PetscCall(PetscOptionsCreate(options));
  PetscCall(PetscOptionsInsertString(*options, text));
  PetscCall(PetscOptionsPush(*options));
  PetscCall(PCCreate(PETSC_COMM_WORLD, pc));
  PetscCall(PCSetDM(*pc, s->grid));
  PetscCall(PCSetOperators(*pc, s->A, s->A));
  PetscCall(PCSetFromOptions(*pc));
  PetscCall(PCSetUp(*pc));
  PetscCall(PCSetUpOnBlocks(*pc));
  PetscCall(PetscOptionsPop());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateKSP(const Setting *s, KSPType method, KSP *ksp)
{
  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetType(*ksp, method));
  PetscCall(KSPSetTolerances(*ksp, s->rtol, 0, PETSC_CURRENT, 100));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The true residual of a solve with a new PC, or infinity if that does not report convergence. */
static PetscErrorCode Solve(const Setting *s, const char nesting[], const char type[], KSPType method, KSPNormType norm,
                            PCSide side, PetscReal *residual)
{
  KSPConvergedReason reason;
  PetscOptions       options;
  KSP                ksp;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(CreatePC(s, nesting, type, &options, &pc));
  PetscCall(CreateKSP(s, method, &ksp));
  PetscCall(KSPSetPC(ksp, pc));
  PetscCall(KSPSetNormType(ksp, norm));
  PetscCall(KSPSetPCSide(ksp, side));
  PetscCall(KSPSolve(ksp, s->b, s->x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(RelativeResidual(s->A, PETSC_FALSE, s->b, s->x, residual));
  if (reason < 0) *residual = PETSC_INFINITY;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(PCDestroy(&pc));
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  A preconditioned norm bounds the true residual only loosely, so 300 times the tolerance passes. Anything worse, or a
  failure, must be the method's own fault, as a double-precision rival shows.
*/
static PetscErrorCode Compare(const Setting *s, const char nesting[], KSPType method, KSPNormType norm, PCSide side)
{
  PetscReal ours, rival;

  PetscFunctionBeginUser;
  PetscCall(Solve(s, nesting, s->type, method, norm, side, &ours));
  if (ours <= 300 * s->rtol) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Solve(s, nesting, PetscDefined(HAVE_HYPRE) ? PCHYPRE : PCGAMG, method, norm, side, &rival));
  Check(ours == PETSC_INFINITY ? rival > 300 * s->rtol : ours <= 30 * rival && rival < PETSC_INFINITY,
        "%s %s, %s, norm %s, side %s: the residual is %g, and the rival's %g", nesting, s->type, method,
        KSPNormTypes[norm], PCSides[side], ours, rival);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Every registered method that solves A x = b with any PC, in each norm and on each side that it has. */
static PetscErrorCode CheckMethods(const Setting *s)
{
  const char **methods;
  int          n;

  PetscFunctionBeginUser;
  PetscCall(KSPInitializePackage());
  PetscCall(PetscFunctionListGet(KSPList, &methods, &n));
  Check(n > 40, "Only %d methods are registered", n);
  for (int i = 0; i < n; i++) {
    PetscBool special, rightOnly, squared;
    KSP       ksp;

    PetscCall(PetscStrcmpAny(methods[i], &special, KSPPREONLY, KSPNONE, KSPFETIDP, KSPTSIRM, KSPPYTHON, "eksm", ""));
    if (special) continue;
    PetscCall(PetscStrcmpAny(methods[i], &rightOnly, KSPFBCGS, KSPFBCGSR, "")); /* whatever they declare */
    PetscCall(PetscStrcmp(methods[i], KSPCGS, &squared)); /* whose natural norm is an indefinite product */
    PetscCall(CreateKSP(s, methods[i], &ksp));
    for (int norm = KSP_NORM_PRECONDITIONED; norm <= (squared ? KSP_NORM_UNPRECONDITIONED : KSP_NORM_NATURAL); norm++) {
      for (int side = rightOnly ? PC_RIGHT : PC_LEFT; side <= PC_RIGHT; side++)
        if (ksp->normsupporttable[norm][side])
          PetscCall(Compare(s, nestings[0], methods[i], (KSPNormType)norm, (PCSide)side));
    }
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(PetscFree(methods));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckNestings(const Setting *s)
{
  PetscFunctionBeginUser;
  for (size_t i = 1; i < PETSC_STATIC_ARRAY_LENGTH(nestings); i++) {
    PetscCall(Compare(s, nestings[i], KSPGMRES, KSP_NORM_PRECONDITIONED, PC_LEFT));
    PetscCall(Compare(s, nestings[i], KSPBCGS, KSP_NORM_UNPRECONDITIONED, PC_RIGHT));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a sound cycle, the preconditioned norm is about that of the error, however the rows are scaled. */
static PetscErrorCode CheckScales(Setting *s)
{
  const struct {
    Kind      kind;
    PetscReal factor;
  } cases[] = {{PATCH, 1e-4}, {PATCH, 1e4},  {PATCH, 1e12}, {PATCH, 1e-50}, {PATCH, -1},
               {RANDOM, 10},  {RANDOM, 1e3}, {RANDOM, 1e8}, {STRIPES, 1e3}, {INCLUSION, 1e5}};

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
    PetscCall(Fill(s, cases[i].kind, cases[i].factor));
    for (int tight = 0; tight < 2; tight++) {
      PetscReal residual, size, error;

      s->rtol = !tight ? 1e-5 : s->neumann ? 1e-8 : 1e-10;
      PetscCall(Solve(s, nestings[0], s->type, KSPGMRES, KSP_NORM_PRECONDITIONED, PC_LEFT, &residual));
      PetscCall(VecNorm(s->exact, NORM_2, &size));
      PetscCall(VecAXPY(s->x, -1.0, s->exact));
      PetscCall(VecNorm(s->x, NORM_2, &error));
      Check(residual < PETSC_INFINITY && error <= 30 * s->rtol * size,
            "Case %zu, to %g: the residual is %g, and the error %g", i, s->rtol, residual, error / size);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether M (3 b) is 3 M b to seven digits only. */
static PetscErrorCode Rounds(const Setting *s, PC pc, PetscBool *rounds)
{
  Vec       b, y;
  PetscReal size, defect;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(s->A, &y, &b));
  PetscCall(FillVector(b, 1));
  PetscCall(PCApply(pc, b, y));
  PetscCall(VecNorm(y, NORM_2, &size));
  PetscCall(VecScale(b, 3));
  PetscCall(PCApply(pc, b, s->x));
  PetscCall(VecAXPY(y, -1.0 / 3, s->x));
  PetscCall(VecNorm(y, NORM_2, &defect));
  Check(defect < 1e-5 * size && (defect > 1e-9 * size || defect < 1e-13 * size), "The defect is %g", defect / size);
  *rounds = defect > 1e-9 * size;
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The methods that tolerate it get single precision, again from the next set-up after a caller that does not. */
static PetscErrorCode CheckPrecision(Setting *s)
{
  const KSPType methods[] = {KSPCG, KSPFGMRES, KSPREFINE, KSPGMRES};
  PetscOptions  options;
  PC            pc;

  PetscFunctionBeginUser;
  s->rtol = 1e-5;
  PetscCall(CreatePC(s, nestings[0], s->type, &options, &pc));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(methods); i++) {
    PetscBool within, outside;
    KSP       ksp;

    PetscCall(CreateKSP(s, methods[i], &ksp));
    PetscCall(KSPSetPC(ksp, pc));
    PetscCall(KSPSolve(ksp, s->b, s->x));
    PetscCall(MatScale(s->A, 1.1));
    PetscCall(KSPSetUp(ksp));
    PetscCall(PCPreSolve(pc, ksp));
    PetscCall(Rounds(s, pc, &within));
    PetscCall(PCPostSolve(pc, ksp));
    PetscCall(Rounds(s, pc, &outside));
    Check(within && !outside, "The PC rounds under %s: %d, and by itself: %d", methods[i], within, outside);
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(PCDestroy(&pc));
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* amgsingle as a solver of its own, to a tolerance that floats cannot reach. */
static PetscErrorCode CheckCycles(const Setting *s)
{
  PetscReal residual;

  PetscFunctionBeginUser;
  PetscCall(Solve(s, "-pc_amgsingle_max_iter 50 -pc_amgsingle_tol 1e-10 -pc_type", PCAMGSINGLE, KSPPREONLY,
                  KSP_NORM_NONE, PC_LEFT, &residual));
  Check(residual <= 1e-10 && residual > 1e-12, "The cycles end at a residual of %g", residual);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  enum { METHODS, NESTINGS, SCALES, PRECISION, CYCLES, CHECKS };
  const char *const checks[] = {"methods", "nestings", "scales", "precision", "cycles"};
  PetscInt          check    = METHODS;
  Setting           s        = {.type = PCGMG, .n = 33, .rtol = 1e-12};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-check", checks, CHECKS, &check, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-type", s.type, sizeof(s.type), NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &s.n, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-neumann", &s.neumann, NULL));
  PetscCall(CreateSystem(&s));
  if (check == METHODS) PetscCall(CheckMethods(&s));
  if (check == NESTINGS) PetscCall(CheckNestings(&s));
  if (check == SCALES) PetscCall(CheckScales(&s));
  if (check == PRECISION) PetscCall(CheckPrecision(&s));
  if (check == CYCLES) PetscCall(CheckCycles(&s));
  PetscCall(VecDestroy(&s.b));
  PetscCall(VecDestroy(&s.x));
  PetscCall(VecDestroy(&s.exact));
  PetscCall(MatDestroy(&s.A));
  PetscCall(DMDestroy(&s.grid));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST methods_gmg
// TEST methods_pmg requires=amgsingle : -type pmg
// TEST methods_amgsingle requires=amgsingle : -type amgsingle
// TEST nested_gmg : -check nestings
// TEST nested_amgsingle ranks=1,2 requires=amgsingle : -check nestings -type amgsingle
// TEST scales_amgsingle ranks=1,2 requires=amgsingle : -check scales -type amgsingle -n 49
// TEST scales_gmg requires=amgsingle : -check scales -n 65
// TEST scales_pmg requires=amgsingle : -check scales -type pmg -n 65
// TEST scales_singular requires=amgsingle : -check scales -neumann -n 65
// TEST precision_gmg ranks=1,2 : -check precision
// TEST precision_pmg : -check precision -type pmg
// TEST precision_amgsingle ranks=1,2 requires=amgsingle : -check precision -type amgsingle
// TEST precision_separate requires=amgsingle : -check precision -type amgsingle -fathom_memory_separate
// TEST cycles requires=amgsingle : -check cycles
