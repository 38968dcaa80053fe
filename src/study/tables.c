/* FathomStudy: the tables of the scalars and zones, of the Newton steps, of the eigenvalues and of the chains. */
#include "src/study/output.h"
#include "src/linalg/range.h"
#include "src/sampler/sampler.h"

enum { MOST_SAID = 12 };

/* Appends a row for each value of a block: its name, its zone, the estimate and perhaps its standard deviation. */
static PetscErrorCode AddEstimates(FathomStudy study, PetscInt b, PetscInt width, FathomNames *zones, PetscInt *n,
                                   PetscReal *rows[])
{
  const FathomParameterBlock *block      = &study->parameter->blocks[b];
  const PetscInt              size       = PetscMax(block->zones.n, 1);
  Vec                         vectors[2] = {NULL, study->results.estimate.posterior.field};
  const PetscInt              own        = vectors[1] ? 4 : 3; /* the columns before those of the chains */
  PetscReal                  *values;

  PetscFunctionBegin;
  PetscCall(StudyGetPoint(study, 0, &vectors[0], NULL));
  PetscCall(PetscRealloc((size_t)(*n + size) * width * sizeof(PetscReal), rows));
  PetscCall(PetscMalloc1(size, &values));
  for (PetscInt k = 2; k < own; k++) {
    PetscCall(
      FathomParameterGetBlock(study->parameter, study->parameter->names.names[b], vectors[k - 2], block->values));
    PetscCall(VecGather_Internal(block->values, values));
    for (PetscInt i = 0; i < size; i++) (*rows)[(*n + i) * width + k] = values[i];
  }
  PetscCall(PetscFree(values));
  for (PetscInt i = 0; i < size; i++, ++*n) {
    PetscReal *row         = &(*rows)[*n * width];
    char       spread[160] = "";
    PetscInt   zone        = -1;

    if (block->zones.n) PetscCall(NamesAdd(zones, block->zones.names[i], &zone));
    row[0] = (PetscReal)b;
    row[1] = zone < 0 ? NAN : (PetscReal)zone;
    if (own > 3) (void)snprintf(spread, sizeof(spread), ", with the standard deviation %.4g", (double)row[3]);
    if (width > own) {
      PetscCall(StudySummarizeChains(study, b, i, &row[own]));
      (void)snprintf(spread + strlen(spread), sizeof(spread) - strlen(spread), "; in the chains %.6g and %.4g",
                     (double)row[own + FATHOM_MEAN], (double)row[own + FATHOM_STD]);
    }
    if (size <= MOST_SAID)
      PetscCall(StudySay(study, PETSC_FALSE, "%s%s%s: %.6g%s", study->parameter->names.names[b], zone < 0 ? "" : " in ",
                         zone < 0 ? "" : zones->names[zone], (double)row[2], spread));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteEstimates(FathomOutput *output)
{
  const FathomParameter parameter   = output->study->parameter;
  const FathomResults  *results     = &output->study->results;
  const PetscInt        nStatistics = results->chains.nDraws ? FATHOM_NUM_STATISTICS : 0;
  const PetscInt        width       = (results->estimate.posterior.field ? 4 : 3) + nStatistics;
  char                  header[512] = "name,zone,map";
  FathomNames           zones       = {0};
  PetscReal            *rows        = NULL;
  PetscInt              n           = 0;
  PetscBool             listed      = PETSC_FALSE;

  PetscFunctionBegin;
  for (PetscInt b = 0; parameter && b < parameter->names.n; b++) {
    if (parameter->blocks[b].kind != FATHOM_KIND_ZONES && parameter->blocks[b].kind != FATHOM_KIND_SCALAR) continue;
    if (!listed) PetscCall(OutputNext(output, "estimates", "", "csv"));
    if (!output->trial) PetscCall(AddEstimates(output->study, b, width, &zones, &n, &rows));
    listed = PETSC_TRUE;
  }
  if (results->estimate.posterior.field) PetscCall(PetscStrlcat(header, ",posterior_std", sizeof(header)));
  for (PetscInt k = 0; k < nStatistics; k++)
    PetscCall(PetscSNPrintf(header + strlen(header), sizeof(header) - strlen(header), ",%s", FathomStatistics[k]));
  if (n)
    PetscCall(FileWriteTable(output->comm, output->path, header, width,
                             (const FathomNames *const[4 + FATHOM_NUM_STATISTICS]){&parameter->names, &zones},
                             output->folder.rank ? 0 : n, rows));
  PetscCall(PetscFree(rows));
  PetscCall(NamesReset(&zones));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteHistory(FathomOutput *output)
{
  const PetscInt n     = output->folder.rank ? 0 : output->study->nSteps,
                 width = FATHOM_STEP_COLUMNS - 1; /* less the radius */
  PetscReal *rows;

  PetscFunctionBegin;
  PetscCall(OutputNext(output, "history", "", "csv"));
  if (output->trial) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(n * width, &rows));
  for (PetscInt i = 0; i < n; i++)
    PetscCall(PetscMemcpy(&rows[i * width], &output->study->steps[i], width * sizeof(PetscReal)));
  PetscCall(FileWriteTable(output->comm, output->path,
                           "step,cost,misfit,regularization,gradient_norm,hessian_applications,seconds", width, NULL, n,
                           rows));
  PetscCall(PetscFree(rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteSpectrum(FathomOutput *output)
{
  FathomStudy      study = output->study;
  const PetscReal *values, *residuals;
  PetscReal(*rows)[3];
  PetscInt  n;
  PetscBool wanted = (PetscBool)(study->results.laplaceReason > 0);

  PetscFunctionBegin;
  if (output->trial) PetscCall(StudyWantsLaplace(study, &wanted));
  if (wanted) PetscCall(OutputNext(output, "spectrum", "", "csv"));
  if (output->trial || !wanted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomLaplaceGetEigenpairs(study->laplace, &n, &values, NULL));
  PetscCall(FathomLaplaceGetResiduals(study->laplace, &residuals));
  PetscCall(PetscMalloc1(n, &rows));
  for (PetscInt i = 0; i < n; i++)
    PetscCall(PetscArraycpy(rows[i], ((PetscReal[]){(PetscReal)i + 1, values[i], residuals[i]}), 3));
  PetscCall(FileWriteTable(output->comm, output->path, "index,eigenvalue,residual", 3, NULL,
                           output->folder.rank ? 0 : n, (PetscReal *)rows));
  PetscCall(PetscFree(rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteChains(FathomOutput *output)
{
  const FathomStudy study = output->study;

  PetscFunctionBegin;
  if (output->trial ? !study->sampling : !study->results.chains.nDraws) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OutputNext(output, "chains", "", "csv"));
  if (!output->trial) PetscCall(SamplerWriteTable(study->sampler, output->path));
  if (!PetscDefined(HAVE_HDF5)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(OutputNext(output, "chains", "", "nc"));
  if (!output->trial) PetscCall(SamplerWriteNetCDF(study->sampler, output->path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OutputSearch(FathomOutput *output)
{
  PetscFunctionBegin;
  PetscCall(WriteEstimates(output));
  PetscCall(WriteHistory(output));
  PetscCall(WriteSpectrum(output));
  PetscCall(WriteChains(output));
  PetscFunctionReturn(PETSC_SUCCESS);
}
