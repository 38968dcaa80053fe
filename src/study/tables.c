/* FathomStudy: the tables of the scalars and zones, of the Newton steps and of the eigenvalues. */
#include "src/study/output.h"
#include "src/linalg/range.h"

enum { MOST_SAID = 12 };

/* Appends a row for each value of a block: its name, its zone, the estimate and perhaps its standard deviation. */
static PetscErrorCode AddEstimates(FathomStudy study, PetscInt b, PetscInt width, FathomNames *zones, PetscInt *n,
                                   PetscReal *rows[])
{
  const FathomParameterBlock *block      = &study->parameter->blocks[b];
  const PetscInt              size       = PetscMax(block->zones.n, 1);
  Vec                         vectors[2] = {NULL, study->results.estimate.posterior.field};
  PetscReal                  *values;

  PetscFunctionBegin;
  PetscCall(StudyGetPoint(study, 0, &vectors[0], NULL));
  PetscCall(PetscRealloc((size_t)(*n + size) * width * sizeof(PetscReal), rows));
  PetscCall(PetscMalloc1(size, &values));
  for (PetscInt k = 2; k < width; k++) {
    PetscCall(
      FathomParameterGetBlock(study->parameter, study->parameter->names.names[b], vectors[k - 2], block->values));
    PetscCall(VecGather_Internal(block->values, values));
    for (PetscInt i = 0; i < size; i++) (*rows)[(*n + i) * width + k] = values[i];
  }
  PetscCall(PetscFree(values));
  for (PetscInt i = 0; i < size; i++, ++*n) {
    PetscReal *row        = &(*rows)[*n * width];
    char       spread[64] = "";
    PetscInt   zone       = -1;

    if (block->zones.n) PetscCall(NamesAdd(zones, block->zones.names[i], &zone));
    row[0] = (PetscReal)b;
    row[1] = zone < 0 ? NAN : (PetscReal)zone;
    if (width > 3) (void)snprintf(spread, sizeof(spread), ", with the standard deviation %.4g", (double)row[3]);
    if (size <= MOST_SAID)
      PetscCall(StudySay(study, PETSC_FALSE, "%s%s%s: %.6g%s", study->parameter->names.names[b], zone < 0 ? "" : " in ",
                         zone < 0 ? "" : zones->names[zone], (double)row[2], spread));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteEstimates(FathomOutput *output)
{
  const FathomParameter parameter = output->study->parameter;
  const PetscInt        width     = output->study->results.estimate.posterior.field ? 4 : 3;
  FathomNames           zones     = {0};
  PetscReal            *rows      = NULL;
  PetscInt              n         = 0;
  PetscBool             listed    = PETSC_FALSE;

  PetscFunctionBegin;
  for (PetscInt b = 0; parameter && b < parameter->names.n; b++) {
    if (parameter->blocks[b].kind != FATHOM_KIND_ZONES && parameter->blocks[b].kind != FATHOM_KIND_SCALAR) continue;
    if (!listed) PetscCall(OutputNext(output, "estimates", "", "csv"));
    if (!output->trial) PetscCall(AddEstimates(output->study, b, width, &zones, &n, &rows));
    listed = PETSC_TRUE;
  }
  if (n)
    PetscCall(FileWriteTable(output->comm, output->path, width > 3 ? "name,zone,map,posterior_std" : "name,zone,map",
                             width, (const FathomNames *const[]){&parameter->names, &zones, NULL, NULL},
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

PetscErrorCode OutputSearch(FathomOutput *output)
{
  PetscFunctionBegin;
  PetscCall(WriteEstimates(output));
  PetscCall(WriteHistory(output));
  PetscCall(WriteSpectrum(output));
  PetscFunctionReturn(PETSC_SUCCESS);
}
