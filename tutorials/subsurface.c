static const char help[] = "Infers the log-conductivity m of an aquifer from point values of the head u.\n\
The flow obeys div(exp(m) grad u) = 0; u equals the last coordinate on the bottom and the top. See docs/subsurface.md.\n\n";

#include <fathom.h>

static PetscErrorCode Head(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                           PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = x[dim - 1];
  return PETSC_SUCCESS;
}

/* Unless the options describe a mesh, it is the unit square or cube with 16 cells a side. */
static PetscErrorCode CreateMesh(MPI_Comm comm, DM *mesh)
{
  const char *const sizes[] = {"-dm_plex_box_faces", "-dm_plex_filename", "-dm_plex_shape", "-dm_refine",
                               "-dm_refine_hierarchy"};
  PetscBool         given   = PETSC_FALSE;

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(sizes) && !given; i++)
    PetscCall(PetscOptionsHasName(NULL, NULL, sizes[i], &given));
  PetscCall(FathomMeshCreateFromOptions(comm, given ? NULL : "-dm_plex_box_faces 4,4,4 -dm_refine_hierarchy 2", mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateForm(MPI_Comm comm, DM mesh, FathomForm *form)
{
  PetscInt  ids[64], nIds = PETSC_STATIC_ARRAY_LENGTH(ids), dim;
  PetscBool given;
  DM        state, parameter;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscOptionsBegin(comm, NULL, "Subsurface flow", NULL);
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
  PetscCall(FathomFormCreate(comm, form));
  PetscCall(FathomFormSetDMs(*form, state, parameter));
  PetscCall(FathomFormSetDensity(*form, FathomDensityDiffusion));
  PetscCall(FathomFormSetFromOptions(*form));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateModel(MPI_Comm comm, DM mesh, FathomModel *model)
{
  FathomForm  form;
  FathomPrior prior;
  DM          parameter;
  PetscInt    degree;

  PetscFunctionBeginUser;
  PetscCall(CreateForm(comm, mesh, &form));
  PetscCall(FathomFormSetUp(form)); /* this chooses its quadrature degree, which the prior shares */
  PetscCall(FathomFormGetDMs(form, NULL, &parameter));
  PetscCall(FathomFormGetQuadratureDegree(form, &degree));
  PetscCall(FathomPriorCreate(comm, &prior));
  PetscCall(FathomPriorSetDM(prior, parameter));
  PetscCall(FathomPriorSetCoefficients(prior, 0.1, 0.5));
  PetscCall(FathomPriorSetRobin(prior, PETSC_TRUE));
  PetscCall(FathomPriorSetQuadratureDegree(prior, degree));
  PetscCall(FathomPriorSetFromOptions(prior));

  PetscCall(FathomModelCreate(comm, model));
  PetscCall(FathomModelSetPrior(*model, prior));
  PetscCall(FathomModelAddForm(*model, form, NULL, 0.01, NULL));
  PetscCall(FathomModelSetFromOptions(*model));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  FathomEnsemble ensemble;
  MPI_Comm       comm; /* of this rank's group; by default all ranks are in one */
  DM             mesh;
  FathomModel    model;
  FathomStudy    study;
  PetscBool      asksHelp, converged;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(FathomRegisterAll());
  PetscCall(FathomEnsembleCreate(PETSC_COMM_WORLD, &ensemble));
  PetscCall(FathomEnsembleSetFromOptions(ensemble));
  PetscCall(FathomEnsembleGetComm(ensemble, &comm));
  PetscCall(CreateMesh(comm, &mesh));
  PetscCall(CreateModel(comm, mesh, &model));

  PetscCall(FathomStudyCreate(comm, &study));
  PetscCall(FathomStudySetModel(study, model));
  PetscCall(FathomStudySetEnsemble(study, ensemble));
  PetscCall(PetscOptionsHasHelp(NULL, &asksHelp)); /* which must not replace earlier results */
  if (!asksHelp) PetscCall(FathomStudySetPath(study, FATHOM_STUDY_OUTPUT, "subsurface_output"));
  PetscCall(FathomStudySetFromOptions(study));
  PetscCall(FathomStudyCheckOptions(study));
  PetscCall(FathomStudySolve(study, &converged));

  PetscCall(FathomStudyDestroy(&study));
  PetscCall(FathomModelDestroy(&model));
  PetscCall(DMDestroy(&mesh));
  PetscCall(FathomEnsembleDestroy(&ensemble));
  PetscCall(PetscFinalize());
  return converged ? EXIT_SUCCESS : EXIT_FAILURE;
}
