/* FathomStudy: the summary, in JSON. */
#include "src/study/study.h"
#include "mat/form/form.h"
#include "src/inverse/pde/pde.h"
#include "src/posterior/laplace.h"
#include "src/design/design.h"

/* JSON has no infinities and no NaN. */
static void PrintNumber(FathomFile *file, PetscReal x)
{
  if (PetscIsInfOrNanReal(x)) FilePrintf(file, "null");
  else FilePrintReal(file, x);
}

static void Number(FathomFile *file, const char key[], PetscReal x)
{
  FilePrintf(file, ",\n \"%s\": ", key);
  PrintNumber(file, x);
}

static void Numbers(FathomFile *file, const char key[], PetscInt n, const PetscReal x[])
{
  FilePrintf(file, ",\n \"%s\": [", key);
  for (PetscInt i = 0; i < n; i++) {
    if (i) FilePrintf(file, ", ");
    PrintNumber(file, x[i]);
  }
  FilePrintf(file, "]");
}

static void Text(FathomFile *file, const char key[], const char text[])
{
  FilePrintf(file, ",\n \"%s\": ", key);
  if (text && text[0]) FilePrintQuoted(file, FATHOM_QUOTE_JSON, text);
  else FilePrintf(file, "null");
}

static void WriteSearch(FathomStudy study, FathomFile *file)
{
  const FathomResults *results = &study->results;

  Number(file, "hessian_applications", results->last.hessianApplications);
  Number(file, "initial_cost", results->initialCost);
  Number(file, "initial_gradient_norm", results->initialGradientNorm);
  Number(file, "cost", results->last.cost);
  Number(file, "misfit", results->last.misfit);
  Number(file, "regularization", results->last.regularization);
  Number(file, "gradient_norm", results->last.gradientNorm);
  Number(file, "decrement", results->decrement);
  Number(file, "residual_sigmas", results->residual);
  FilePrintf(file, ",\n \"fits_data\": %s", results->fits ? "true" : "false");
  Number(file, "map_l2_norm", results->norm);
  if (study->truth) Number(file, "map_l2_error", results->truthError);
  Number(file, "observations", (PetscReal)results->nObservations);
  FilePrintf(file, ",\n \"synthetic\": %s", study->nInvented ? "true" : "false");
  Number(file, "synthetic_observations", (PetscReal)study->nInvented);
  Number(file, "map_seconds", results->last.seconds);
  if (results->nActive) Number(file, "active_bounds", (PetscReal)results->nActive);
}

static PetscErrorCode WriteSolver(FathomStudy study, FathomFile *file)
{
  FathomPDE  pde;
  FathomForm form;
  DM         dm;
  MatType    matType = NULL;
  PCType     pcType  = NULL;

  PetscFunctionBegin;
  PetscCall(ModelGetStateSpace(study->model, 0, &form, &dm));
  if (form) {
    KSP ksp;
    PC  pc;
    Mat A;

    PetscCall(FathomModelGetExperiment(study->model, 0, &pde, NULL));
    PetscCall(FathomPDEGetJacobian(pde, &A));
    PetscCall(PDEGetKSP(pde, &ksp));
    PetscCall(KSPGetPC(ksp, &pc));
    if (A) PetscCall(MatGetType(A, &matType));
    PetscCall(PCGetType(pc, &pcType));
  }
  Text(file, "state_mat_type", matType);
  Text(file, "state_pc_type", pcType);
  if (form && form->transient) Text(file, "ts_type", SchemeNames[form->steps.scheme]);
  if (form && form->transient) Number(file, "time_steps", (PetscReal)form->steps.n);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteLaplace(FathomStudy study, FathomFile *file)
{
  const FathomResults  *results  = &study->results;
  const FathomEstimate *estimate = &results->estimate;
  const PetscReal      *values;
  PetscInt              n, applications;
  PetscReal             smallest;

  PetscFunctionBegin;
  if (results->laplaceReason) Text(file, "laplace_reason", FathomLaplaceReasons[results->laplaceReason]);
  if (results->laplaceReason <= 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomLaplaceGetHessianApplications(study->laplace, &applications));
  PetscCall(FathomLaplaceGetEigenpairs(study->laplace, &n, &values, NULL));
  Number(file, "laplace_hessian_applications", (PetscReal)applications);
  Text(file, "laplace_method", study->laplace->factored.saddle ? "factorization" : "eigenpairs");
  Number(file, "laplace_seconds", results->laplaceSeconds);
  Numbers(file, "eigenvalues", n, values);
  PetscCall(FathomLaplaceGetSmallestEigenvalue(study->laplace, &smallest));
  Number(file, "smallest_eigenvalue", smallest);
  Number(file, "next_eigenvalue", study->laplace->next);
  Number(file, "std_truncation_error", results->truncationError);
  Number(file, "kl_divergence", results->divergence);
  Number(file, "log_evidence", results->evidence);
  Number(file, "prior_trace", estimate->prior.trace);
  Number(file, "prior_trace_error", estimate->prior.traceError);
  Number(file, "posterior_trace", estimate->posterior.trace);
  Number(file, "posterior_trace_error", estimate->posterior.traceError);
  Text(file, "variance_reason", FathomEstimatorReasons[estimate->reason]);
  Number(file, "variance_relative_error", estimate->posterior.relativeError);
  Number(file, "variance_solves", (PetscReal)estimate->solves);
  Text(file, "laplace_verdict", FathomLaplaceVerdicts[results->check.verdict]);
  if (!results->check.verdict) PetscFunctionReturn(PETSC_SUCCESS);
  Text(file, "laplace_advice", StudyAdvise(study));
  Number(file, "laplace_sample_misfit", results->check.misfit);
  Number(file, "laplace_expected_misfit", results->check.expectedMisfit);
  Number(file, "laplace_cost_spread", results->check.spread);
  Number(file, "laplace_failed_samples", (PetscReal)results->check.nFailed);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void WriteChains(FathomStudy study, FathomFile *file)
{
  const FathomSamplerStatus *status = &study->results.chains;

  Text(file, "mcmc_reason", FathomSamplerReasons[status->reason]);
  Text(file, "mcmc_type", ((PetscObject)study->sampler)->type_name);
  FilePrintf(file, ",\n \"mcmc_delayed\": %s", status->delayed ? "true" : "false");
  Number(file, "mcmc_chains", (PetscReal)status->nChains);
  Number(file, "mcmc_draws", (PetscReal)status->nDraws);
  Number(file, "mcmc_step", status->step);
  Number(file, "mcmc_acceptance", status->acceptance);
  Number(file, "mcmc_solves", status->solves);
  Number(file, "mcmc_warmup_solves", status->warmupSolves);
  Number(file, "mcmc_coarse_solves", status->coarseSolves);
  Number(file, "mcmc_failures", status->failures);
  Number(file, "mcmc_ess", status->ess);
  Number(file, "mcmc_rhat", status->rhat);
  Number(file, "mcmc_seconds", study->results.chainSeconds);
}

static PetscErrorCode WriteDesign(FathomDesign design, FathomFile *file)
{
  static const char *const keys[] = {"design_rows", "design_information_gain", "design_prediction_std"};
  PetscReal               *values;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(design->nChoices, &values));
  for (int which = 0; which < (design->goal ? 3 : 2); which++) {
    for (PetscInt k = 0; k < design->nChoices; k++)
      values[k] =
        ((PetscReal[]){(PetscReal)design->choices[k].row, design->choices[k].gain, design->choices[k].std})[which];
    Numbers(file, keys[which], design->nChoices, values);
  }
  Number(file, "design_solves", (PetscReal)design->nSolves);
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteHyperparameters(FathomStudy study, FathomFile *file)
{
  const FathomEvidenceFit *fit = &study->results.fit;
  char                     name[2 * sizeof(FathomName)];

  PetscFunctionBegin;
  Number(file, "evidence_evaluations", (PetscReal)fit->nEvaluations);
  FilePrintf(file, ",\n \"hyperparameters\": {");
  for (PetscInt k = 0; k < fit->n; k++) {
    PetscCall(StudyNameHyperparameter(study, k, name));
    FilePrintf(file, "%s\"%s\": {\"value\": ", k ? ", " : "", name);
    PrintNumber(file, fit->found[k].value);
    FilePrintf(file, ", \"factor\": ");
    PrintNumber(file, fit->found[k].factor);
    FilePrintf(file, ", \"log_error\": ");
    PrintNumber(file, fit->found[k].error);
    FilePrintf(file, "}");
  }
  FilePrintf(file, "}");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteProbe(FathomStudy study, FathomFile *file)
{
  static const char *const keys[] = {"map_at_probe", "prior_variance_at_probe", "posterior_variance_at_probe"};
  PetscInt                 n;

  PetscFunctionBegin;
  if (!study->atProbe) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetSize(study->atProbe, &n, NULL));
  Numbers(file, "probe", study->probeDim, study->probe);
  for (PetscInt k = 0; k < (study->results.laplaceReason > 0 ? 3 : 1); k++) {
    if (n == 1) Number(file, keys[k], study->results.atProbe[k]);
    else Numbers(file, keys[k], n, &study->results.atProbe[k * n]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void WriteNames(FathomStudy study, FathomFile *file)
{
  const FathomNames *names = &study->parameter->names;

  FilePrintf(file, ",\n \"parameters\": {");
  for (PetscInt b = 0; b < names->n; b++)
    FilePrintf(file, "%s\"%s\": \"%s\"", b ? ", " : "", names->names[b],
               ParameterKinds[study->parameter->blocks[b].kind]);
  FilePrintf(file, "}");
}

static void WriteListing(FathomFile *file, const FathomListing *listing)
{
  const FathomListedFile *files = listing->files;

  Text(file, "checkpoint_file", listing->checkpoint);
  Text(file, "output_dir", listing->directory);
  FilePrintf(file, ",\n \"files\": [");
  for (PetscInt i = 0; i < listing->nFiles; i++) FilePrintf(file, "%s\"%s\"", i ? ", " : "", files[i].name);
  FilePrintf(file, "],\n \"checksums\": {");
  for (PetscInt i = 0, n = 0; i < listing->nFiles; i++) {
    if (files[i].checksum[0]) FilePrintf(file, "%s\"%s\": \"%s\"", n++ ? ", " : "", files[i].name, files[i].checksum);
  }
  FilePrintf(file, "}");
}

PetscErrorCode StudyWriteSummary(FathomStudy study, const char path[], const FathomListing *listing)
{
  const FathomResults *results = &study->results;
  FathomFile           file;

  PetscFunctionBegin;
  PetscCall(FileOpen(study->hdr.comm, path, &file));
  FilePrintf(&file, "{\n \"converged\": %s", results->converged ? "true" : "false");
  Text(&file, "reason", study->forward ? "FORWARD" : TaoConvergedReasons[results->reason]);
  Number(&file, "newton_iterations", results->last.step);
  if (study->forward) Number(&file, "forward_seconds", results->last.seconds);
  else WriteSearch(study, &file);
  Number(&file, "peak_mib", results->peakMiB);
  PetscCall(WriteSolver(study, &file));
  PetscCall(WriteLaplace(study, &file));
  if (results->chains.reason) WriteChains(study, &file);
  if (study->design && study->design->nChoices) PetscCall(WriteDesign(study->design, &file));
  if (results->fit.n) PetscCall(WriteHyperparameters(study, &file));
  PetscCall(WriteProbe(study, &file));
  if (study->parameter) WriteNames(study, &file);
  WriteListing(&file, listing);
  FilePrintf(&file, "\n}\n");
  PetscCall(FileClose(&file));
  PetscFunctionReturn(PETSC_SUCCESS);
}
