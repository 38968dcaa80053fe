static const char help[] = "Infers the log-conductivity m of an aquifer from point values of the head u.\n\
The flow obeys div(exp(m) grad u) = 0; u equals the last coordinate on the bottom and the top. See docs/subsurface.md.\n\n";

#include <fathom.h>
#include <petscdmplex.h>
#include <sys/resource.h>

static PetscErrorCode Head(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                           PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = x[dim - 1];
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateMesh(DM *mesh)
{
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_simplex", &given));
  if (!given) PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
  PetscCall(DMCreate(PETSC_COMM_WORLD, mesh));
  PetscCall(DMSetType(*mesh, DMPLEX));
  PetscCall(DMSetMatType(*mesh, MATELEMENT));
  if (PetscDefined(HAVE_KOKKOS_KERNELS)) PetscCall(DMSetVecType(*mesh, VECKOKKOS));
  PetscCall(DMSetFromOptions(*mesh));
  PetscCall(DMViewFromOptions(*mesh, NULL, "-dm_view"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateForm(DM mesh, FathomForm *form)
{
  PetscInt  ids[64], nIds = PETSC_STATIC_ARRAY_LENGTH(ids), dim;
  PetscBool given;
  DM        state, parameter;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Subsurface flow", NULL);
  PetscCall(PetscOptionsIntArray("-dirichlet_ids", "Values of the label \"Face Sets\" where the head is fixed", NULL,
                                 ids, &nIds, &given));
  PetscOptionsEnd();
  if (!given) { /* the bottom and the top of PETSc's box */
    nIds   = 2;
    ids[0] = 1;
    ids[1] = dim == 2 ? 3 : 2;
  }
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(FathomDMAddDirichlet(state, "Face Sets", nIds, ids, 0, NULL, Head, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDMs(*form, state, parameter));
  PetscCall(FathomFormSetDensity(*form, FathomDensityDiffusion));
  PetscCall(FathomFormSetFromOptions(*form));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateModel(DM mesh, FathomModel *model)
{
  FathomForm   form;
  FathomPDE    pde;
  FathomMisfit misfit;
  FathomPrior  prior;
  DM           parameter;
  PetscInt     degree;

  PetscFunctionBeginUser;
  PetscCall(CreateForm(mesh, &form));
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &pde));
  PetscCall(FathomPDESetForm(pde, form));
  PetscCall(FathomPDESetFromOptions(pde));
  PetscCall(FathomPDESetUp(pde));

  PetscCall(FathomFormGetDMs(form, NULL, &parameter));
  PetscCall(FathomFormGetQuadratureDegree(form, &degree));
  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  PetscCall(FathomPriorSetDM(prior, parameter));
  PetscCall(FathomPriorSetCoefficients(prior, 0.1, 0.5));
  PetscCall(FathomPriorSetRobin(prior, PETSC_TRUE));
  PetscCall(FathomPriorSetQuadratureDegree(prior, degree));
  PetscCall(FathomPriorSetFromOptions(prior));

  PetscCall(FathomMisfitCreate(PETSC_COMM_WORLD, &misfit));
  PetscCall(FathomMisfitSetPDE(misfit, pde));
  PetscCall(FathomMisfitSetNoise(misfit, 0.01));
  PetscCall(FathomMisfitSetFromOptions(misfit));

  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelAddExperiment(*model, pde, misfit));
  PetscCall(FathomModelSetFromOptions(*model));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomMisfitDestroy(&misfit));
  PetscCall(FathomPDEDestroy(&pde));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The square root of x^T A x. */
static PetscErrorCode Norm(Mat A, Vec x, PetscReal *norm)
{
  Vec y;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(x, &y));
  PetscCall(MatMult(A, x, y));
  PetscCall(VecDot(x, y, norm));
  *norm = PetscSqrtReal(*norm);
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteSummary(const char path[], FathomModel model, Tao tao, const PetscReal initial[],
                                   PetscReal seconds)
{
  FathomPrior        prior;
  FathomPDE          pde;
  SNES               snes;
  KSP                ksp;
  PC                 pc;
  Mat                A, M;
  Vec                m;
  MatType            matType;
  PCType             pcType;
  TaoConvergedReason reason;
  PetscInt           steps, applications;
  PetscReal          misfit, regularization, gradientNorm, norm, peak;
  PetscViewer        viewer;
  struct rusage      usage;

  PetscFunctionBeginUser;
  PetscCall(TaoGetSolution(tao, &m));
  PetscCall(TaoGetSolutionStatus(tao, &steps, NULL, &gradientNorm, NULL, NULL, &reason));
  PetscCall(FathomModelComputeCost(model, m, &misfit, &regularization));
  PetscCall(FathomModelGetHessianApplications(model, &applications));
  PetscCall(FathomModelGetPrior(model, &prior));
  PetscCall(FathomPriorGetMass(prior, &M, NULL));
  PetscCall(Norm(M, m, &norm));
  PetscCall(FathomModelGetExperiment(model, 0, &pde, NULL));
  PetscCall(FathomPDEGetSNES(pde, &snes));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatGetType(A, &matType));
  PetscCall(PCGetType(pc, &pcType));
  PetscCheck(!getrusage(RUSAGE_SELF, &usage), PETSC_COMM_SELF, PETSC_ERR_SYS, "getrusage() failed");
  peak = (PetscReal)usage.ru_maxrss / 1024;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &peak, 1, MPIU_REAL, MPIU_SUM, PETSC_COMM_WORLD));
  {
    const char *const keys[]   = {"initial_cost",  "initial_gradient_norm", "cost",        "misfit",  "regularization",
                                  "gradient_norm", "map_l2_norm",           "map_seconds", "peak_mib"};
    const PetscReal   values[] = {
        initial[0], initial[1], misfit + regularization, misfit, regularization, gradientNorm, norm, seconds, peak};

    PetscCall(PetscViewerASCIIOpen(PETSC_COMM_WORLD, path, &viewer));
    PetscCall(PetscViewerASCIIPrintf(viewer, "{\n \"converged\": %s,\n", reason > 0 ? "true" : "false"));
    for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(keys); i++)
      PetscCall(PetscViewerASCIIPrintf(viewer, " \"%s\": %.16e,\n", keys[i], (double)values[i]));
    PetscCall(PetscViewerASCIIPrintf(
      viewer, " \"newton_iterations\": %" PetscInt_FMT ",\n \"hessian_applications\": %" PetscInt_FMT ",\n", steps,
      applications));
    PetscCall(
      PetscViewerASCIIPrintf(viewer, " \"state_mat_type\": \"%s\",\n \"state_pc_type\": \"%s\"\n}\n", matType, pcType));
    PetscCall(PetscViewerDestroy(&viewer));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  char           summary[PETSC_MAX_PATH_LEN] = "";
  DM             mesh;
  FathomModel    model;
  Tao            tao;
  Vec            m, gradient;
  Mat            inverseMass;
  PetscReal      initial[2];
  PetscLogDouble start, end;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-summary_file", summary, sizeof(summary), NULL));
  PetscCall(CreateMesh(&mesh));
  PetscCall(CreateModel(mesh, &model));

  PetscCall(TaoCreate(PETSC_COMM_WORLD, &tao));
  PetscCall(FathomModelSetUpTao(model, tao));
  PetscCall(TaoSetFromOptions(tao));
  PetscCall(TaoRSNCGMonitorSet(tao, NULL));
  PetscCall(TaoGetSolution(tao, &m));
  PetscCall(PetscTime(&start));
  PetscCall(VecDuplicate(m, &gradient));
  PetscCall(TaoComputeObjectiveAndGradient(tao, m, &initial[0], gradient));
  PetscCall(TaoGetGradientNorm(tao, &inverseMass));
  PetscCall(Norm(inverseMass, gradient, &initial[1]));
  PetscCall(VecDestroy(&gradient));
  PetscCall(TaoSolve(tao));
  PetscCall(PetscTime(&end));
  if (summary[0]) PetscCall(WriteSummary(summary, model, tao, initial, end - start));

  PetscCall(TaoDestroy(&tao));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}
