static const char help[] =
  "Times the parts of the subsurface problem, each beside stock PETSc. See docs/performance.md.\n"
  "  -stages a,b       of products, assembly, solve, hessian, map and laplace; by default all\n"
  "  -dm_*             the mesh; by default 4 cells a side, and -dm_refine_hierarchy 2\n"
  "  -warp a           moves the vertices by up to a, so that no cell is affine\n"
  "  -obs_file f       by default tutorials/data/cube_obs.csv\n"
  "  -triad_mib n      the size of each of the three vectors that measure the bandwidth, on each rank\n"
  "  -turns n          how often each side times its product, for half a second; by default 8\n"
  "  -json f           writes the table as JSON too\n"
  "  -stock_*          options of the stock solvers\n\n";

#include "../tests/mesh.h"
#include "clock.h"
#include "diffusion.h"
#include "subsurface.h"
#include "table.h"

typedef struct {
  Table   table;
  Problem problems[2];
  Vec     m; /* a smooth random parameter */
} Suite;

/* A time means nothing until a device has finished, which a norm waits for. */
static PetscErrorCode Finished(PetscErrorCode call, Vec y)
{
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(call);
  if (PetscDefined(HAVE_DEVICE)) PetscCall(VecNorm(y, NORM_2, &norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureBandwidth(DM mesh, PetscLogDouble *bandwidth)
{
  PetscInt       mib = 128, size;
  PetscLogDouble seconds;
  VecType        type;
  Vec            v[3];

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-triad_mib", &mib, NULL));
  PetscCall(DMGetVecType(mesh, &type));
  for (int k = 0; k < 3; k++) {
    PetscCall(VecCreate(PETSC_COMM_WORLD, &v[k]));
    PetscCall(VecSetSizes(v[k], mib * (1 << 17), PETSC_DETERMINE));
    PetscCall(VecSetType(v[k], type));
    PetscCall(VecSet(v[k], 1));
  }
  /* Unlike w = a x + y, this update reads all that it writes, so that no cache adds traffic of its own. */
  TimeBest(seconds, 3, Finished(VecAXPBYPCZ(v[2], 0.25, 0.25, 0.5, v[0], v[1]), v[2]));
  PetscCall(VecGetSize(v[0], &size));
  *bandwidth = 4.0 * sizeof(PetscScalar) * (double)size / seconds;
  for (int k = 0; k < 3; k++) PetscCall(VecDestroy(&v[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(const Vec results[2], PetscReal *difference)
{
  PetscReal size;

  PetscFunctionBeginUser;
  PetscCall(VecNorm(results[STOCK], NORM_2, &size));
  PetscCall(VecAXPY(results[FATHOM], -1, results[STOCK]));
  PetscCall(VecNorm(results[FATHOM], NORM_2, difference));
  *difference /= size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Jacobian of the DM's own type at the suite's parameter, and vectors to multiply; x is random. */
static PetscErrorCode CreateJacobian(const Suite *suite, const Problem *p, Mat *A, Vec *x, Vec *y)
{
  PetscFunctionBeginUser;
  PetscCall(FathomFormCreateMatrix(p->form, FATHOM_BLOCK_JACOBIAN, NULL, A));
  PetscCall(MatCreateVecs(*A, x, y));
  PetscCall(VecSetRandom(*x, NULL));
  PetscCall(FathomFormComputeBlock(p->form, FATHOM_BLOCK_JACOBIAN, *x, suite->m, NULL, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The nodes of all cells, each counted in every cell that has it. The default rule has as many points. */
static PetscErrorCode CountCellNodes(DM dm, PetscLogDouble *n)
{
  PetscObject fe;
  PetscInt    start, end, nodes;

  PetscFunctionBeginUser;
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  PetscCall(PetscFEGetDimension((PetscFE)fe, &nodes));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  *n = (double)nodes * (double)(end - start);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, n, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Products(Suite *suite)
{
  const double   vectors = 16.0 * (double)suite->table.unknowns;
  Row            row     = {0};
  Mat            A[2];
  Vec            x[2], y[2];
  MatInfo        info;
  PetscInt       values, turns = 8;
  PetscLogDouble nodes;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-turns", &turns, NULL));
  turns = PetscMax(turns, 1);
  for (int s = FATHOM; s <= STOCK; s++) PetscCall(CreateJacobian(suite, &suite->problems[s], &A[s], &x[s], &y[s]));
  PetscCall(MatGetInfo(A[STOCK], MAT_GLOBAL_SUM, &info));
  PetscCall(MatElementGetValuesPerPoint(A[FATHOM], &values));
  PetscCall(CountCellNodes(suite->problems[FATHOM].state, &nodes));
  row.bytes[STOCK] = vectors + (8 + sizeof(PetscInt)) * info.nz_used;
  for (int single = 0; single < 2; single++) {
    row.name          = single ? "product, single" : "product, double";
    row.bytes[FATHOM] = vectors + nodes * (4 + (single ? 4.0 : 8.0) * (double)values);
    PetscCall(MatElementSetPrecision(A[FATHOM], single ? FATHOM_PRECISION_SINGLE : FATHOM_PRECISION_DOUBLE));
    row.seconds[FATHOM] = row.seconds[STOCK] = PETSC_MAX_REAL;
    /* A shared machine is slow for seconds at a time, so the two sides take turns. */
    for (PetscInt turn = 0; turn < 2 * turns; turn++) {
      const int      s = turn % 2 ? STOCK : FATHOM;
      PetscLogDouble seconds;

      TimeBest(seconds, 5, Finished(MatMult(A[s], x[FATHOM], y[s]), y[s]));
      row.seconds[s] = PetscMin(row.seconds[s], seconds);
    }
    PetscCall(Compare(y, &row.difference));
    PetscCall(TableAdd(&suite->table, &row, single ? 1e-5 : 1e-12));
  }
  for (int s = FATHOM; s <= STOCK; s++) {
    PetscCall(MatDestroy(&A[s]));
    PetscCall(VecDestroy(&x[s]));
    PetscCall(VecDestroy(&y[s]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New values in an AIJ matrix whose pattern is known. */
static PetscErrorCode Assembly(Suite *suite)
{
  const Problem *p   = &suite->problems[STOCK];
  Row            row = {.name = "assembly"};
  Mat            A;
  DM             dm;
  Vec            x, y[2], local;
  MatInfo        info;

  PetscFunctionBeginUser;
  PetscCall(CreateJacobian(suite, p, &A, &x, &y[FATHOM]));
  PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  row.bytes[FATHOM] = row.bytes[STOCK] = 16 * info.nz_used;
  TimeBest(row.seconds[FATHOM], 2, FathomFormComputeBlock(p->form, FATHOM_BLOCK_JACOBIAN, x, suite->m, NULL, A));
  PetscCall(MatMult(A, x, y[FATHOM]));

  PetscCall(ProblemCreatePlex(p, suite->m, &dm));
  PetscCall(DMCreateLocalVector(dm, &local));
  TimeBest(row.seconds[STOCK], 2, DMPlexSNESComputeJacobianFEM(dm, local, A, A, NULL));
  PetscCall(VecDuplicate(x, &y[STOCK]));
  PetscCall(MatMult(A, x, y[STOCK]));
  PetscCall(Compare(y, &row.difference));
  PetscCall(TableAdd(&suite->table, &row, 1e-10));
  for (int s = FATHOM; s <= STOCK; s++) PetscCall(VecDestroy(&y[s]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&local));
  PetscCall(DMDestroy(&dm));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveAnew(const Problem *p, Vec m, Vec u)
{
  PetscBool converged;

  PetscFunctionBeginUser;
  PetscCall(FathomPDEMarkChanged(p->pde));
  PetscCall(VecZeroEntries(u));
  PetscCall(FathomPDESolve(p->pde, m, u, &converged));
  PetscCheck(converged, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "The state solve has failed");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All that a new parameter costs: the Jacobian, its preconditioner and the solve. */
static PetscErrorCode Solve(Suite *suite)
{
  Row row = {.name = "state solve"};
  Vec u[2];

  PetscFunctionBeginUser;
  for (int s = FATHOM; s <= STOCK; s++) {
    const Problem *p = &suite->problems[s];
    SNES           snes;
    KSP            ksp;
    PC             pc;
    PetscBool      ours;

    PetscCall(DMCreateGlobalVector(p->state, &u[s]));
    TimeBest(row.seconds[s], 2, SolveAnew(p, suite->m, u[s]));
    PetscCall(FathomPDEGetSNES(p->pde, &snes));
    PetscCall(SNESGetKSP(snes, &ksp));
    PetscCall(KSPGetIterationNumber(ksp, &row.count[s]));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCPMG, &ours));
    PetscCheck(s == FATHOM || !ours, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG, "The stock solver must not be pmg");
  }
  PetscCall(Compare(u, &row.difference));
  PetscCall(TableAdd(&suite->table, &row, 1e-8));
  for (int s = FATHOM; s <= STOCK; s++) PetscCall(VecDestroy(&u[s]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hessian(Suite *suite)
{
  Row row = {.name = "Hessian"};
  Vec y[2];

  PetscFunctionBeginUser;
  for (int s = FATHOM; s <= STOCK; s++) {
    Mat H;

    PetscCall(FathomModelSetHessianPoint(suite->problems[s].model, suite->m));
    PetscCall(FathomModelGetHessians(suite->problems[s].model, &H, NULL));
    PetscCall(VecDuplicate(suite->m, &y[s]));
    TimeBest(row.seconds[s], 2, Finished(MatMult(H, suite->m, y[s]), y[s]));
  }
  PetscCall(Compare(y, &row.difference));
  PetscCall(TableAdd(&suite->table, &row, 1e-3));
  for (int s = FATHOM; s <= STOCK; s++) PetscCall(VecDestroy(&y[s]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Map(Suite *suite)
{
  Row       row = {.name = "MAP point"};
  PetscReal costs[2];

  PetscFunctionBeginUser;
  for (int s = FATHOM; s <= STOCK; s++) {
    const Problem     *p = &suite->problems[s];
    TaoConvergedReason reason;
    PetscInt           before;

    PetscCall(FathomModelGetHessianApplications(p->model, &before));
    PetscCall(Now(&row.seconds[s]));
    PetscCall(TaoSolve(p->tao));
    PetscCall(Since(&row.seconds[s]));
    PetscCall(TaoGetSolutionStatus(p->tao, NULL, &costs[s], NULL, NULL, NULL, &reason));
    PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED, "The optimizer ended with %s",
               TaoConvergedReasons[reason]);
    PetscCall(FathomModelGetHessianApplications(p->model, &row.count[s]));
    row.count[s] -= before;
  }
  row.difference = PetscAbsReal(costs[FATHOM] / costs[STOCK] - 1);
  PetscCall(TableAdd(&suite->table, &row, 1e-6));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The eigenpairs at Fathom's MAP point. The stock side is the classical double pass. */
static PetscErrorCode Laplace(Suite *suite)
{
  Row                row  = {.name = "Laplace"};
  PetscInt           rank = 50;
  PetscReal          largest[2];
  TaoConvergedReason reason;
  Vec                m;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-laplace_rank", &rank, NULL));
  PetscCall(TaoGetConvergedReason(suite->problems[FATHOM].tao, &reason));
  if (reason <= 0) PetscCall(TaoSolve(suite->problems[FATHOM].tao));
  PetscCall(TaoGetSolution(suite->problems[FATHOM].tao, &m));
  for (int s = FATHOM; s <= STOCK; s++) {
    FathomLaplace    laplace;
    const PetscReal *values;
    PetscInt         n;

    PetscCall(FathomLaplaceCreate(PETSC_COMM_WORLD, &laplace));
    PetscCall(PetscObjectSetOptionsPrefix((PetscObject)laplace, suite->problems[s].prefix));
    PetscCall(FathomLaplaceSetModel(laplace, suite->problems[s].model));
    PetscCall(FathomLaplaceSetRank(laplace, rank, 0));
    if (s == STOCK) PetscCall(FathomLaplaceSetSubspace(laplace, 20, 2, rank + 20));
    PetscCall(FathomLaplaceSetFromOptions(laplace));
    PetscCall(Now(&row.seconds[s]));
    PetscCall(FathomLaplaceSolve(laplace, m));
    PetscCall(Since(&row.seconds[s]));
    PetscCall(FathomLaplaceGetHessianApplications(laplace, &row.count[s]));
    PetscCall(FathomLaplaceGetEigenpairs(laplace, &n, &values, NULL));
    largest[s] = n ? values[0] : 0;
    PetscCall(FathomLaplaceDestroy(&laplace));
  }
  row.difference = PetscAbsReal(largest[FATHOM] / largest[STOCK] - 1);
  PetscCall(TableAdd(&suite->table, &row, 1e-3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const struct {
  const char *name;
  PetscErrorCode (*run)(Suite *);
  PetscBool needsModel;
} stages[] = {{"products", Products, PETSC_FALSE},
              {"assembly", Assembly, PETSC_FALSE},
              {"solve", Solve, PETSC_TRUE},
              {"hessian", Hessian, PETSC_TRUE},
              {"map", Map, PETSC_TRUE},
              {"laplace", Laplace, PETSC_TRUE}};

enum { N_STAGES = PETSC_STATIC_ARRAY_LENGTH(stages) };

static PetscErrorCode ChooseStages(PetscBool chosen[N_STAGES])
{
  char     *names[N_STAGES];
  PetscInt  n = N_STAGES;
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-stages", names, &n, &given));
  for (int k = 0; k < N_STAGES; k++) chosen[k] = (PetscBool)!given;
  for (PetscInt i = 0; i < n; i++) {
    int k = 0;

    while (k < N_STAGES && strcmp(names[i], stages[k].name) != 0) k++;
    PetscCheck(k < N_STAGES, PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE, "There is no stage named %s", names[i]);
    chosen[k] = PETSC_TRUE;
    PetscCall(PetscFree(names[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SuiteSetUp(Suite *suite)
{
  DM  mesh;
  Vec u;

  PetscFunctionBeginUser;
  PetscCall(FathomMeshCreateFromOptions(PETSC_COMM_WORLD,
                                        "-dm_plex_dim 3 -dm_plex_box_faces 4,4,4 -dm_refine_hierarchy 2", &mesh));
  PetscCall(WarpMesh(mesh));
  PetscCall(MeasureBandwidth(mesh, &suite->table.bandwidth));
  for (int s = FATHOM; s <= STOCK; s++)
    PetscCall(ProblemCreateForm(mesh, (PetscBool)(s == STOCK), &suite->problems[s]));
  PetscCall(DMDestroy(&mesh));
  PetscCall(CreateRandomField(suite->problems[FATHOM].parameter, 1, 2, &suite->m));
  PetscCall(DMCreateGlobalVector(suite->problems[FATHOM].state, &u));
  PetscCall(VecGetSize(u, &suite->table.unknowns));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SuiteCreateModels(Suite *suite)
{
  char **argv;
  int    argc;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, defaultOptions));
  PetscCall(PetscGetArgs(&argc, &argv));
  PetscCall(PetscOptionsInsertArgs(NULL, argc - 1, (const char *const *)argv + 1)); /* the user's have the last word */
  for (int s = FATHOM; s <= STOCK; s++) PetscCall(ProblemCreateModel(&suite->problems[s]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Opens the name under which the JSON waits until it is complete. Only an earlier table may be replaced. */
static PetscErrorCode OpenJSON(const char path[], char partial[PETSC_MAX_PATH_LEN], PetscViewer *json)
{
  const char start[] = "{\"unknowns\": ";

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(partial, PETSC_MAX_PATH_LEN, "%s.partial", path));
  for (int i = 0; i < 2; i++) {
    FILE  *file = fopen(i ? partial : path, "r");
    char   head[sizeof(start)];
    size_t n = file ? fread(head, 1, strlen(start), file) : 0;

    if (file) (void)fclose(file);
    PetscCheck(!n || (n == strlen(start) && !memcmp(head, start, n)), PETSC_COMM_WORLD, PETSC_ERR_FILE_WRITE,
               "Refusing to replace \"%s\", which this program did not write", i ? partial : path);
  }
  PetscCall(PetscViewerASCIIOpen(PETSC_COMM_WORLD, partial, json));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const prefixes[] = {"state_", "prior_", "obs_", "tao_", "stock_"};
  char              path[PETSC_MAX_PATH_LEN], partial[PETSC_MAX_PATH_LEN];
  Suite             suite = {0};
  PetscViewer       json  = NULL;
  PetscBool         chosen[N_STAGES], write;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-json", path, sizeof(path), &write));
  PetscCall(ChooseStages(chosen));

  PetscCall(SuiteSetUp(&suite));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, PETSC_STATIC_ARRAY_LENGTH(prefixes), prefixes, PETSC_TRUE));
  if (write) PetscCall(OpenJSON(path, partial, &json));
  PetscCall(TableBegin(&suite.table));
  for (int k = 0; k < N_STAGES; k++) {
    if (chosen[k] && stages[k].needsModel && !suite.problems[FATHOM].model) PetscCall(SuiteCreateModels(&suite));
    if (chosen[k]) PetscCall(stages[k].run(&suite));
  }
  if (json) PetscCall(TableViewJSON(&suite.table, json));

  PetscCall(PetscViewerDestroy(&json));
  PetscCheck(!write || PetscGlobalRank || !rename(partial, path), PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE,
             "Cannot write \"%s\"", path);
  PetscCall(VecDestroy(&suite.m));
  for (int s = FATHOM; s <= STOCK; s++) PetscCall(ProblemDestroy(&suite.problems[s]));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST agreement ranks=2 : -dm_plex_box_faces 2,2,2 -dm_refine_hierarchy 1 -warp 0.05 -triad_mib 1 -laplace_rank 10
//   -obs_file @SOURCE@/tutorials/data/cube_obs.csv -json suite.json -turns 1
// TEST unknown_stage fails="no stage named product" : -stages product
