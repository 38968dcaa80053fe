/* FathomStudy: the stage that chooses the next measurements. */
#include "src/study/study.h"
#include "src/design/design.h"
#include "src/fem/place.h"
#include "mat/form/form.h"

/*@C
  FathomStudyGetDesign - Gets the design of a study, which is for the PDE of its first experiment

  Collective

  Input Parameter:
. study - the study, which has its model

  Output Parameter:
. design - the design; if it has candidates, the study solves it and writes the results

  Level: beginner

.seealso: `FathomStudy`, `FathomDesignSetCandidates()`
@*/
PetscErrorCode FathomStudyGetDesign(FathomStudy study, FathomDesign *design)
{
  FathomPrediction prediction;

  PetscFunctionBegin;
  PetscCall(FathomStudyGetPrediction(study, &prediction));
  if (!study->design) {
    PetscCall(FathomDesignCreate(prediction->pde, &study->design));
    PetscCall(PetscObjectSetOptionsPrefix((PetscObject)study->design, study->hdr.prefix));
  }
  *design = study->design;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool StudyDesigns(FathomStudy study)
{
  return (PetscBool)(study->design && study->design->candidates->points.n && !study->forward);
}

PetscErrorCode StudyReadDesign(FathomStudy study)
{
  FathomDesign design;
  PetscInt     goal  = 0;
  PetscBool    given = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(FathomStudyGetDesign(study, &design));
  PetscCall(FathomDesignSetFromOptions(design));
  PetscObjectOptionsBegin((PetscObject)design);
  PetscCall(PetscOptionsInt("-design_prediction", "The prediction whose variance to lower, from 0",
                            "FathomDesignSetGoal", goal, &goal, &given));
  PetscOptionsEnd();
  if (given) PetscCall(FathomDesignSetGoal(design, study->prediction, goal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without its own, the design has the noise of the data as it is now. */
static PetscErrorCode BorrowNoise(FathomStudy study, PetscReal *own)
{
  FathomMisfit misfit;

  PetscFunctionBegin;
  *own = study->design->noise;
  PetscCall(FathomModelGetExperiment(study->model, 0, NULL, &misfit));
  if (*own == 0) PetscCall(FathomMisfitGetNoise(misfit, &study->design->noise));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyCheckDesign(FathomStudy study)
{
  const FathomDesign design = study->design;
  PetscReal          own;
  PetscBool          laplace;

  PetscFunctionBegin;
  if (design) PetscCall(DesignForget(design));
  if (!design || study->forward || !(StudyDesigns(study) || design->goal || design->count > 0))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BorrowNoise(study, &own));
  PetscCall(DesignCheck(design));
  design->noise = own;
  PetscCall(StudyWantsLaplace(study, &laplace));
  PetscCheck(laplace, study->hdr.comm, PETSC_ERR_USER_INPUT,
             "-design_file needs the Laplace approximation, which is turned off");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyDesign(FathomStudy study)
{
  const FathomDesign design = study->design;
  PetscReal          own;
  PetscInt           dim;
  PetscBool          converged;
  Vec                m, u;

  PetscFunctionBegin;
  if (!StudyDesigns(study) || study->results.laplaceReason <= 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(StudyGetPoint(study, 0, &m, &u));
  PetscCall(BorrowNoise(study, &own));
  PetscCall(FathomDesignSolve(design, study->laplace, u, &converged));
  design->noise = own;
  if (!converged) {
    study->results.converged = PETSC_FALSE;
    PetscCall(StudySay(study, PETSC_TRUE, "NOT CONVERGED: there is no design, because a solve failed"));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(DMGetDimension(design->candidates->form->state, &dim));
  PetscCall(StudySay(study, PETSC_FALSE,
                     "The next measurements, chosen among %" PetscInt_FMT " in %" PetscInt_FMT
                     " solves; rows count from 0:",
                     design->candidates->points.n, design->nSolves));
  for (const FathomChoice *choice = design->choices; choice < design->choices + design->nChoices; choice++) {
    char goal[128] = "";

    if (design->goal)
      (void)snprintf(goal, sizeof(goal), "; the prediction's standard deviation falls from %.4g to %.4g",
                     (double)(choice > design->choices ? choice[-1].std : design->goalStd), (double)choice->std);
    PetscCall(StudySay(study, PETSC_FALSE, "  row %" PetscInt_FMT " at %s gains %.4g nats%s", choice->row,
                       PlaceFormat(dim, &design->candidates->points.x[(size_t)choice->row * dim]).text,
                       (double)choice->gain, goal));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
