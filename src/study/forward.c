/* FathomStudy: a run that only solves the PDEs. */
#include "src/study/study.h"
#include "src/inverse/misfit/misfit.h"
#include <fathom/private/misfitimpl.h>

/*@C
  FathomStudySetForward - Has a study solve its PDEs at one parameter, in place of the inversion

  Logically Collective

  Input Parameters:
+ study   - the study
- forward - whether it does; by default not

  Options Database Key:
. -forward - solve the PDEs alone

  Level: beginner

  Note:
  The parameter is the truth if there is one, and else the prior's mean. The run needs no data. It writes the states,
  the predictions without standard deviations, and the predicted values of any observations.

.seealso: `FathomStudy`, `FathomStudySetTruth()`, `FathomStudyGetPrediction()`
@*/
PetscErrorCode FathomStudySetForward(FathomStudy study, PetscBool forward)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscCheck(forward == study->forward || !study->setUp, study->hdr.comm, PETSC_ERR_ARG_WRONGSTATE,
             "Choose a forward run before FathomStudySetUp()");
  study->forward = forward;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives what the misfit observes. In time that is recorded on the way to the end. */
static PetscErrorCode Solve(FathomPDE pde, FathomMisfit misfit, Vec m, Vec *observed, PetscBool *converged)
{
  const PetscReal *times;
  FathomForm       form;
  PetscInt         n;
  Vec              u;

  PetscFunctionBegin;
  PetscCall(PDECreateState(pde, observed));
  if (!PDEIsTransient(pde) || !misfit->measured) {
    PetscCall(FathomPDESolve(pde, m, *observed, converged));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  u = *observed;
  PetscCall(VecDuplicate(misfit->measured, observed));
  PetscCall(MisfitPredict(misfit, pde, m, *observed, converged));
  PetscCall(VecAXPY(*observed, -1, misfit->offsets));
  PetscCall(FathomPDEGetForm(pde, &form));
  PetscCall(FathomFormGetTimes(form, &n, &times));
  if (*converged) PetscCall(FathomPDESolveUntil(pde, m, times[n - 1], u, converged));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudySolveForward(FathomStudy study)
{
  FathomResults *results = &study->results;
  PetscLogDouble start, end;
  Vec            m;

  PetscFunctionBegin;
  PetscCall(PetscTime(&start));
  PetscCall(StudyGetPoint(study, 0, &m, NULL));
  PetscCall(PetscCalloc1(study->nExperiments, &results->states));
  results->converged = PETSC_TRUE;
  for (PetscInt e = 0; e < study->nExperiments; e++) {
    FathomPDE    pde;
    FathomMisfit misfit;
    PetscBool    converged = PETSC_FALSE;

    PetscCall(FathomModelGetExperiment(study->model, e, &pde, &misfit));
    if (!pde) continue;
    PetscCall(Solve(pde, misfit, m, &results->states[e], &converged));
    PetscCall(VecFlag(results->states[e], !converged));
    results->converged &= converged;
  }
  PetscCall(PetscTime(&end));
  results->last.seconds = end - start;
  if (results->converged) PetscCall(StudySay(study, PETSC_FALSE, "Solved the forward problem in %.3g s", end - start));
  else
    PetscCall(StudySay(study, PETSC_TRUE,
                       "NOT CONVERGED: the forward solve failed. Check that the boundary conditions determine the "
                       "state; -state_ksp_converged_reason and -state_snes_monitor show more"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
