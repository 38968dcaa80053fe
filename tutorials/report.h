/* The figures that tutorials print, and that their tests check. */
#pragma once

#include <fathom.h>

/* Prints a figure. With the option, such as -expect_error low,high, a figure outside that range is an error. */
static inline PetscErrorCode Report(const char option[], const char meaning[], PetscReal value)
{
  PetscReal range[2] = {0};
  PetscInt  n        = 2;
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %.6g\n", meaning, (double)value));
  PetscCall(PetscOptionsGetRealArray(NULL, NULL, option, range, &n, &given));
  PetscCheck(!given || (value >= range[0] && value <= range[1]), PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "%s is not between %g and %g", meaning, (double)range[0], (double)range[1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* How well the MAP point explains the data, and how near it is to the truth: B (m - truth) against B truth. B may be NULL. */
static inline PetscErrorCode ReportFit(FathomStudy study, Mat B)
{
  FathomModel model;
  Tao         tao;
  Vec         m, truth, difference, part;
  PetscInt    nExperiments, n = 0, size;
  PetscReal   cost, prior, norms[2];

  PetscFunctionBeginUser;
  PetscCall(FathomStudyGetModel(study, &model));
  PetscCall(FathomStudyGetTao(study, &tao));
  PetscCall(TaoGetSolution(tao, &m));
  PetscCall(FathomModelGetNumExperiments(model, &nExperiments));
  for (PetscInt e = 0; e < nExperiments; e++) {
    FathomMisfit misfit;
    Vec          data;

    PetscCall(FathomModelGetExperiment(model, e, NULL, &misfit));
    PetscCall(FathomMisfitGetData(misfit, &data));
    PetscCall(VecGetSize(data, &size));
    n += size;
  }
  PetscCall(FathomModelComputeCost(model, m, &cost, &prior));
  PetscCall(Report("-expect_residual", "Rms data residual, in sigmas", PetscSqrtReal(2 * cost / (PetscReal)n)));

  PetscCall(FathomStudyGetTruth(study, &truth));
  if (!truth) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDuplicate(m, &difference));
  PetscCall(VecWAXPY(difference, -1, truth, m));
  if (B) PetscCall(MatCreateVecs(B, NULL, &part));
  for (int i = 0; i < 2; i++) {
    if (B) PetscCall(MatMult(B, i ? truth : difference, part));
    else part = i ? truth : difference;
    PetscCall(VecNorm(part, NORM_2, &norms[i]));
  }
  if (B) PetscCall(VecDestroy(&part));
  PetscCall(VecDestroy(&difference));
  PetscCall(Report("-expect_error", "Relative error against the tutorial's truth", norms[0] / norms[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a study the truth that a function describes. Data from a file have none, unless -known_truth says that it made them. */
static inline PetscErrorCode SetTruth(FathomStudy study, DM parameter, PetscSimplePointFn *function, void *ctx)
{
  FathomModel  model;
  FathomMisfit misfit;
  PetscBool    known;
  Vec          data, truth;

  PetscFunctionBeginUser;
  PetscCall(FathomStudyGetModel(study, &model));
  PetscCall(FathomModelGetExperiment(model, 0, NULL, &misfit));
  PetscCall(FathomMisfitGetData(misfit, &data));
  PetscCall(FathomStudyGetSynthetic(study, NULL, &known));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-known_truth", &known, NULL));
  if (data && !known) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMCreateGlobalVector(parameter, &truth));
  PetscCall(FathomDMFillVec(parameter, function, ctx, truth));
  PetscCall(FathomStudySetTruth(study, truth));
  PetscCall(VecDestroy(&truth));
  PetscFunctionReturn(PETSC_SUCCESS);
}
