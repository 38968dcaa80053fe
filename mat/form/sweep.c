/* Cuts the cells of a term into chunks that fit the memory, and runs its density over them. */
#include "mat/form/chunk.h"
#include "src/sys/traffic.h"
#include "src/sys/kernels.h"

/* Gives the form room for up to n batches of that size, and for `extra` bytes. The room is kept for the next sweep. */
static PetscErrorCode Reserve(FathomScratch *memory, size_t perBatch, size_t extra, PetscInt *n)
{
  const size_t held = memory->data ? memory->bytes : 0;
  size_t       available, length;
  PetscReal    megabytes;

  PetscFunctionBegin;
  PetscCall(KernelsGetChunkSize(&megabytes));
  length = (size_t)PetscMax(PetscMin(megabytes * (1 << 20) / (PetscReal)perBatch, (PetscReal)*n), 1);
  if (length * perBatch + extra > held) {
    PetscCall(MemoryAvailable(&available));
    length = PetscMax(PetscMin(length, (available / 4 + held / 4) / perBatch), 1);
  }
  if (length * perBatch + extra > held) PetscCall(KernelFree(&memory->data));
  while (!memory->data && length > 1) {
    memory->bytes = length * perBatch + extra;
    PetscCall(KernelTryMalloc(memory->bytes, &memory->data));
    if (memory->data) break;
    PetscCall(PetscInfo(NULL, "No memory for a chunk of %zu bytes; halving it\n", memory->bytes));
    length /= 2;
  }
  PetscCall(ScratchReserve(memory, length * perBatch + extra));
  *n = (PetscInt)length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a density reads only some components of the parameter, so that its blocks lack the others. */
static PetscBool IsNarrow(FathomForm form, const FathomDensity *density)
{
  return (PetscBool)(density->nParameters &&
                     density->nParameters < form->fields[FATHOM_PARAMETER].space->element.nComponents);
}

/* A chunk for a density's result of nOutputs entries a point and, if asked, for as many of D. Its structure is empty. */
static PetscErrorCode SetUpChunk(FathomForm form, FathomFormTerm *term, const double *const fields[],
                                 PetscBool withAdjoint, int nOutputs, PetscBool withTensor, FathomChunk *chunk)
{
  const FathomDensity *density = &term->integral->density;
  const FathomSpace    state   = form->fields[FATHOM_STATE].space;
  const int            dim = term->geometry->basis.dim, nPoints = term->geometry->basis.nPoints;
  const int            nRates = (int)density->nRates, nState = (int)density->nState;
  size_t               perBatch = 0;
  double              *next;

  /* The density's inputs follow the others. */
  enum { INPUTS = 5, N_ARRAYS = INPUTS + FATHOM_AUXILIARY + 1 };
  double **arrays[N_ARRAYS] = {&chunk->arrays.maps, &chunk->arrays.site, &chunk->arrays.out, &chunk->tensor,
                               &chunk->narrow};
  int      sizes[N_ARRAYS]  = {dim * dim + 1, 2 * dim + 1, nOutputs, withTensor ? nOutputs : 0,
                         IsNarrow(form, density) ? nOutputs : 0};

  PetscFunctionBegin;
  PetscCall(ScheduleUpdate(term->geometry, state, state, &term->schedule));
  *chunk = (FathomChunk){.form   = form,
                         .term   = term,
                         .fields = fields,
                         .length = term->geometry->nBatches,
                         .arrays = {.nPoints = nPoints, .nOutputs = nOutputs},
                         .nRead = {nState, (int)density->nParameters, withAdjoint ? nState : 0, nRates > 0 ? nState : 0,
                                   nRates > 1 ? nState : 0, (int)density->nAuxiliary}};
  for (int f = 0; f <= FATHOM_AUXILIARY; f++) {
    arrays[INPUTS + f] = &chunk->inputs[f];
    sizes[INPUTS + f]  = chunk->nRead[f] * (1 + dim);
  }
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(sizes); k++) perBatch += (size_t)sizes[k] * nPoints * FATHOM_BATCH;
  PetscCall(Reserve(&form->chunk, perBatch * sizeof(double), sizeof(unsigned), &chunk->length));
  next = (double *)form->chunk.data;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(sizes); k++) {
    *arrays[k] = next;
    next += (size_t)chunk->length * sizes[k] * nPoints * FATHOM_BATCH;
  }
  chunk->structure = (unsigned *)next;
  PetscCall(KernelMemzero(chunk->structure, sizeof(unsigned)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moves the chunk to the slots from `first` on, and gives the density's input there. */
static PetscErrorCode Load(FathomChunk *chunk, PetscInt first, FathomDensityPoints *points)
{
  const FathomForm     form    = chunk->form;
  const FathomElement *element = &form->fields[FATHOM_STATE].space->element;
  FathomChunkArrays   *arrays  = &chunk->arrays;

  PetscFunctionBegin;
  arrays->first = first;
  arrays->end   = first + PetscMin(chunk->length, chunk->term->geometry->nBatches - first);
  *points =
    (FathomDensityPoints){.n         = (PetscCount)(arrays->end - first) * arrays->nPoints * FATHOM_BATCH,
                          .width     = FATHOM_BATCH,
                          .constants = chunk->term->integral->kernelConstants,
                          .site      = arrays->site,
                          .u         = chunk->inputs[FATHOM_STATE],
                          .m         = chunk->inputs[FATHOM_PARAMETER],
                          .p         = chunk->inputs[FATHOM_ADJOINT],
                          .auxiliary = chunk->inputs[FATHOM_AUXILIARY],
                          .rates     = {chunk->inputs[FATHOM_RATE], chunk->inputs[FATHOM_ACCELERATION]},
                          .maps      = arrays->maps,
                          .out       = arrays->out,
                          .time      = form->instant.time,
                          .degree    = (int)element->degree,
                          .simplex   = (PetscBool)(DMPolytopeTypeGetNumVertices(element->shape) == element->dim + 1)};
  for (int k = 0; k < 2; k++) {
    points->seeds[k][form->by[k] % FATHOM_BY_VALUE] = 1;
    for (int order = 1; order < FATHOM_ORDERS && form->by[k] == FATHOM_BY_STAGE; order++)
      points->seeds[k][order] = form->instant.shifts[order - 1];
  }
  PetscCall(ChunkInterpolate(chunk));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A density launches its own kernel: for a block, or without one for the residual. */
static PetscErrorCode Evaluate(const FathomChunk *chunk, const FathomDensityPoints *points, const FathomBlock *block)
{
  const FathomDensity density   = chunk->term->integral->density;
  const PetscInt      tangent[] = {chunk->form->tangent[0], chunk->form->tangent[1]};
  PetscErrorCode      code;

  PetscFunctionBegin;
  PetscCall(LaunchBegin("FathomDensity"));
  if (tangent[0] < 0) code = block ? density.block(points, *block) : density.residual(points);
  else if (block) code = density.tangent(points, *block == FATHOM_BLOCK_C ? FATHOM_TANGENT_C : FATHOM_TANGENT_JACOBIAN);
  else code = density.tangent(points, tangent[1] < 0 ? FATHOM_TANGENT_RESIDUAL : FATHOM_TANGENT_SECOND);
  PetscCall(LaunchEnd());
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSumResiduals(FathomForm form, FathomFormTerm *term, const double *const fields[], double r[])
{
  const FathomBasis  *basis = &term->sides[FATHOM_ADJOINT].basis;
  FathomChunk         chunk;
  FathomDensityPoints points;

  PetscFunctionBegin;
  PetscCall(SetUpChunk(form, term, fields, PETSC_FALSE, basis->nComponents * (1 + basis->dim), PETSC_FALSE, &chunk));
  while (chunk.arrays.end < term->geometry->nBatches) {
    PetscCall(Load(&chunk, chunk.arrays.end, &points));
    PetscCall(Evaluate(&chunk, &points, NULL));
    PetscCall(ChunkIntegrate(&chunk, r));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int BlockSize(const FathomTensorLayout *layout)
{
  return layout->nRows * layout->nColumns * (1 + layout->dim) * (1 + layout->dim);
}

/* Differentiates the density on the slots from `first` on, and adds what it finds to the structure. */
static PetscErrorCode Differentiate(FathomChunk *chunk, PetscInt first, FathomBlock block,
                                    const FathomTensorLayout *layout, unsigned *structure)
{
  const PetscBool narrow =
    (PetscBool)(BlockColumns(block) == FATHOM_PARAMETER && IsNarrow(chunk->form, &chunk->term->integral->density));
  FathomDensityPoints points;
  unsigned            found;

  PetscFunctionBegin;
  PetscCall(Load(chunk, first, &points));
  if (narrow) points.out = chunk->narrow;
  PetscCall(Evaluate(chunk, &points, &block));
  if (narrow) PetscCall(ChunkWiden(chunk, layout, (PetscBool)(BlockRows(block) == FATHOM_PARAMETER), points.n));
  PetscCall(ChunkClassify(chunk, layout));
  PetscCall(CopyToHost(&found, chunk->structure, sizeof(found)));
  *structure |= found;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The structure is found anew each time, since at the first point of an optimization many entries vanish by accident.
  A chunk that does not fit the structure so far widens it, and the sweep starts again: mostly that is the first chunk.
*/
PetscErrorCode FormLinearize(FathomForm form, FathomFormTerm *term, FathomBlock block, const double *const fields[],
                             FathomTensor tensor, unsigned *structure)
{
  const PetscBool withAdjoint = block >= FATHOM_BLOCK_WUU;
  FathomChunk     chunk;

  PetscFunctionBegin;
  *structure = 0;
  PetscCall(TensorSetStructure(tensor, *structure));
  PetscCall(SetUpChunk(form, term, fields, withAdjoint, BlockSize(&tensor->layout), PETSC_FALSE, &chunk));
  for (PetscInt first = 0; first < term->geometry->nBatches;) {
    const unsigned before = *structure;

    PetscCall(Differentiate(&chunk, first, block, &tensor->layout, structure));
    if (*structure != before) {
      PetscBool grows;

      /* D cannot shrink and the chunk can, so D is allocated first. */
      TensorLayOut(tensor, *structure);
      grows = !tensor->values.data || TensorCount(tensor) * sizeof(double) > tensor->values.bytes;
      if (grows) PetscCall(KernelFree(&form->chunk.data));
      PetscCall(TensorSetStructure(tensor, *structure));
      if (grows)
        PetscCall(SetUpChunk(form, term, fields, withAdjoint, BlockSize(&tensor->layout), PETSC_FALSE, &chunk));
      if (grows || first) {
        first = 0;
        continue;
      }
    }
    PetscCall(ChunkStore(&chunk, tensor));
    first = chunk.arrays.end;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each chunk stores D with the structure so far. Since that changes the rounding, the deterministic mode stores all. */
PetscErrorCode FormAssemble(FathomForm form, FathomFormTerm *term, FathomBlock block, const double *const fields[],
                            const FathomAssembly *assembly, unsigned *structure)
{
  const FathomSide      *rows = &term->sides[BlockRows(block)], *columns = &term->sides[BlockColumns(block)];
  struct _n_FathomTensor tensor = {.geometry = term->geometry,
                                   .layout   = {.dim      = rows->basis.dim,
                                                .nPoints  = rows->basis.nPoints,
                                                .nRows    = rows->basis.nComponents,
                                                .nColumns = columns->basis.nComponents}};
  FathomChunk            chunk;

  PetscFunctionBegin;
  *structure = 0;
  PetscCall(SetUpChunk(form, term, fields, block >= FATHOM_BLOCK_WUU, BlockSize(&tensor.layout), PETSC_TRUE, &chunk));
  tensor.values.data = chunk.tensor;
  while (chunk.arrays.end < term->geometry->nBatches) {
    tensor.first = chunk.arrays.end;
    PetscCall(Differentiate(&chunk, tensor.first, block, &tensor.layout, structure));
    tensor.end = chunk.arrays.end;
    TensorLayOut(&tensor, term->schedule.nColours ? FATHOM_TENSOR_FULL : *structure);
    PetscCall(ChunkStore(&chunk, &tensor));
    if (assembly->precision == FATHOM_PRECISION_SINGLE) {
      /* The density's result has been stored, and its room is free. */
      tensor.single = (FathomScratch){chunk.arrays.out, TensorCount(&tensor) * sizeof(float)};
      tensor.unit   = 0;
      PetscCall(TensorRound(&tensor));
    }
    PetscCall(AssemblyAdd(assembly, &(FathomElementTerm){&tensor, *rows, *columns, term->schedule},
                          (PetscBool) !(*structure & FATHOM_TENSOR_SKEW), tensor.first, tensor.end, &form->scratch));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
