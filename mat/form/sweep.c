/* Cuts the cells of a term into chunks that fit the memory, and runs its density over them. */
#include "mat/form/chunk.h"
#include "src/linalg/array.h"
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

/* The rows or the columns of a density's block that a side has. */
static FathomSpan SpanOf(const FathomFormTerm *term, int kind, const FathomSide *side)
{
  const FathomIntegral *integral = term->integral;
  const int             own = (int)(kind == FATHOM_STATE ? integral->density.nState : integral->density.nParameters),
            first           = side->outer * own;
  const int shift = (int)(kind == FATHOM_STATE ? side->space->firstComponent - term->states->space->firstComponent
                                               : side->first - integral->firstParameter);

  return (FathomSpan){side->basis.nComponents, term->nSides * own, first + shift, first, first + own};
}

/* The entries at a point of the density's block and of the largest piece. Says whether the one is the other. */
static PetscBool Measure(const FathomFormTerm *term, const FathomPieces *pieces, int *whole, int *largest)
{
  const int square = PetscSqr(1 + term->geometry->basis.dim);

  *whole = *largest = 0;
  for (const FathomPiece *piece = pieces->pieces; piece < pieces->pieces + pieces->n; piece++) {
    const FathomSpan rows    = SpanOf(term, BlockRows(pieces->block), piece->rows),
                     columns = SpanOf(term, BlockColumns(pieces->block), piece->columns);

    *whole   = square * rows.total * columns.total;
    *largest = PetscMax(*largest, square * rows.n * columns.n);
  }
  return (PetscBool)(pieces->n == 1 && *whole == *largest);
}

/* A chunk for the pieces of a block, or without any for the residual. Its structures are empty. */
static PetscErrorCode SetUpChunk(FathomForm form, FathomFormTerm *term, const double *const fields[],
                                 const FathomPieces *pieces, PetscBool withTensor, FathomChunk *chunk)
{
  const FathomDensity *density = &term->integral->density;
  const FathomSpace    state = form->fields[FATHOM_STATE].space, parameter = form->fields[FATHOM_PARAMETER].space;
  const int       dim = term->geometry->basis.dim, nPoints = term->geometry->basis.nPoints, outer = term->nSides - 1;
  const int       nRates = (int)density->nRates, nState = (int)density->nState;
  int             nOutputs = term->nSides * nState * (1 + dim), largest = 0;
  const PetscBool alone    = (PetscBool)(!pieces || Measure(term, pieces, &nOutputs, &largest));
  size_t          perBatch = 0;
  double         *next;

  /* The density's inputs follow the others. */
  enum { INPUTS = 7, N_ARRAYS = INPUTS + FATHOM_AUXILIARY + 1 };
  double **arrays[N_ARRAYS] = {&chunk->maps[0],    &chunk->sites[0], &chunk->maps[1], &chunk->sites[1],
                               &chunk->arrays.out, &chunk->tensor,   &chunk->piece};
  int      sizes[N_ARRAYS]  = {dim * dim + 1,         2 * dim + 1, outer * (dim * dim + 1),
                               outer * (2 * dim + 1), nOutputs,    withTensor ? largest : 0,
                         alone ? 0 : largest};

  PetscFunctionBegin;
  PetscCall(ScheduleUpdate(term->geometry, state, parameter ? parameter : state, &term->schedule));
  *chunk =
    (FathomChunk){.form   = form,
                  .term   = term,
                  .fields = fields,
                  .length = term->geometry->nBatches,
                  .arrays = {.nPoints = nPoints, .nOutputs = nOutputs},
                  .nRead = {nState, (int)density->nParameters, pieces && pieces->block >= FATHOM_BLOCK_WUU ? nState : 0,
                            nRates > 0 ? nState : 0, nRates > 1 ? nState : 0, (int)density->nAuxiliary}};
  for (int f = 0; f <= FATHOM_AUXILIARY; f++) {
    arrays[INPUTS + f] = &chunk->inputs[f];
    sizes[INPUTS + f]  = term->nSides * chunk->nRead[f] * (1 + dim);
  }
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(sizes); k++) perBatch += (size_t)sizes[k] * nPoints * FATHOM_BATCH;
  PetscCall(Reserve(&form->chunk, perBatch * sizeof(double), (1 + (pieces ? pieces->n : 0)) * sizeof(unsigned),
                    &chunk->length));
  next = (double *)form->chunk.data;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(sizes); k++) {
    *arrays[k] = next;
    next += (size_t)chunk->length * sizes[k] * nPoints * FATHOM_BATCH;
  }
  if (alone) chunk->piece = NULL;
  chunk->maps[1]     = chunk->maps[outer];
  chunk->sites[1]    = chunk->sites[outer];
  chunk->arrays.maps = chunk->arrays.columnMaps = chunk->maps[0];
  chunk->structure                              = (unsigned *)next;
  PetscCall(KernelMemzero(chunk->structure, (1 + (pieces ? pieces->n : 0)) * sizeof(unsigned)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moves the chunk to the slots from `first` on, and gives the density's input there. */
static PetscErrorCode Load(FathomChunk *chunk, PetscInt first, FathomDensityPoints *points)
{
  const FathomForm     form    = chunk->form;
  const FathomElement *element = &chunk->term->states->space->element;
  FathomChunkArrays   *arrays  = &chunk->arrays;

  PetscFunctionBegin;
  arrays->first = first;
  arrays->end   = first + PetscMin(chunk->length, chunk->term->geometry->nBatches - first);
  *points =
    (FathomDensityPoints){.n         = (PetscCount)(arrays->end - first) * arrays->nPoints * FATHOM_BATCH,
                          .width     = FATHOM_BATCH,
                          .constants = chunk->term->integral->kernelConstants,
                          .site      = {chunk->sites[0], chunk->sites[1]},
                          .u         = chunk->inputs[FATHOM_STATE],
                          .m         = chunk->inputs[FATHOM_PARAMETER],
                          .p         = chunk->inputs[FATHOM_ADJOINT],
                          .auxiliary = chunk->inputs[FATHOM_AUXILIARY],
                          .rates     = {chunk->inputs[FATHOM_RATE], chunk->inputs[FATHOM_ACCELERATION]},
                          .maps      = {chunk->maps[0], chunk->maps[1]},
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
  const FathomDensityKernels density   = chunk->term->integral->density.kernels[chunk->term->nSides - 1];
  const PetscInt             tangent[] = {chunk->form->tangent[0], chunk->form->tangent[1]};
  PetscErrorCode             code;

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
  FathomChunk         chunk;
  FathomDensityPoints points;

  PetscFunctionBegin;
  PetscCall(SetUpChunk(form, term, fields, NULL, PETSC_FALSE, &chunk));
  while (chunk.arrays.end < term->geometry->nBatches) {
    PetscCall(Load(&chunk, chunk.arrays.end, &points));
    PetscCall(Evaluate(&chunk, &points, NULL));
    PetscCall(ChunkIntegrate(&chunk, r));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static FathomTensorLayout LayoutOf(const FathomPiece *piece)
{
  const FathomBasis *rows = &piece->rows->basis;

  return (FathomTensorLayout){.dim      = rows->dim,
                              .nPoints  = rows->nPoints,
                              .nRows    = rows->nComponents,
                              .nColumns = piece->columns->basis.nComponents};
}

/* Adds what a kernel finds to a structure, which has its place among the chunk's. */
static PetscErrorCode Classify(FathomChunk chunk, int place, const FathomTensorLayout *layout, unsigned *structure)
{
  unsigned found;

  PetscFunctionBegin;
  chunk.structure += place;
  PetscCall(ChunkClassify(&chunk, (PetscBool)!place, layout));
  PetscCall(CopyToHost(&found, chunk.structure, sizeof(found)));
  *structure |= found;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Differentiates the density on the slots from `first` on. Only the whole block shows whether its pieces mirror each other. */
static PetscErrorCode Differentiate(FathomChunk *chunk, PetscInt first, FathomPieces *pieces)
{
  const FathomFormTerm *term  = chunk->term;
  const FathomSpan      rows  = SpanOf(term, BlockRows(pieces->block), pieces->pieces->rows);
  FathomTensorLayout    whole = LayoutOf(pieces->pieces);
  FathomDensityPoints   points;

  PetscFunctionBegin;
  PetscCall(Load(chunk, first, &points));
  PetscCall(Evaluate(chunk, &points, &pieces->block));
  for (int f = 0; f < term->nFields && pieces->schur && !term->geometry->rule.onFace; f++) {
    const FathomSpan vector = SpanOf(term, FATHOM_STATE, &term->states[f]);

    if (vector.n == whole.dim && rows.n == 1) PetscCall(ChunkEliminate(chunk, vector.shift, rows.shift));
  }
  whole.nRows = whole.nColumns = rows.total;
  if (pieces->n > 1 && BlockRows(pieces->block) == BlockColumns(pieces->block))
    PetscCall(Classify(*chunk, 0, &whole, &pieces->structure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Readies a piece of that block for storing, and adds what it finds to the structures. */
static PetscErrorCode Extract(const FathomChunk *chunk, FathomPieces *pieces, FathomPiece *piece)
{
  const FathomTensorLayout layout = LayoutOf(piece);

  PetscFunctionBegin;
  if (chunk->piece)
    PetscCall(ChunkExtract(chunk, SpanOf(chunk->term, BlockRows(pieces->block), piece->rows),
                           SpanOf(chunk->term, BlockColumns(pieces->block), piece->columns)));
  PetscCall(Classify(*chunk, 1 + (int)(piece - pieces->pieces), &layout, &piece->structure));
  /* Two cells pull their gradients back differently. */
  if (piece->rows->outer != piece->columns->outer && piece->structure & FATHOM_TENSOR_GG)
    piece->structure |= FATHOM_TENSOR_GG_SKEW;
  if (pieces->n == 1) pieces->structure = piece->structure;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* D in the chunk's own room. */
static struct _n_FathomTensor TensorOf(const FathomChunk *chunk, FathomTensorLayout layout)
{
  return (struct _n_FathomTensor){.geometry = chunk->term->geometry,
                                  .layout   = layout,
                                  .values   = {.data = chunk->tensor},
                                  .first    = chunk->arrays.first,
                                  .end      = chunk->arrays.end};
}

/*
  The first chunk that is not zero gives a rounded D its unit. One that is far larger changes it, and the sweep has to start
  again; but the product is complete for the slots before `multiplied`.
*/
static PetscErrorCode StoreRounded(const FathomChunk *chunk, const FathomPieces *pieces, PetscInt *multiplied,
                                   PetscBool *again)
{
  const FathomPiece     *piece   = pieces->pieces;
  const FathomPullBack  *product = pieces->product;
  const FathomTensor     tensor  = piece->tensor;
  struct _n_FathomTensor own     = TensorOf(chunk, tensor->layout);
  PetscReal              size;

  PetscFunctionBegin;
  PetscCall(ChunkStore(chunk, piece, &own));
  if (product)
    PetscCall(ElementAddTransposedTerm(product->A,
                                       &(FathomElementTerm){&own, *piece->rows, *piece->columns, chunk->term->schedule},
                                       PetscMax(own.first, *multiplied), own.end, product->x, product->y));
  *multiplied = PetscMax(own.end, *multiplied);
  PetscCall(ArrayMaxAbs((PetscInt)TensorCount(&own), chunk->tensor, &size));
  *again = (PetscBool)(tensor->unit > 0x1p40 * UnitScale(size) && size > 0);
  if (*again || (tensor->unit == 0 && size > 0)) tensor->unit = UnitScale(size);
  PetscCall(ChunkRound(chunk, tensor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The structure is found anew each time, since at the first point of an optimization many entries vanish by accident.
  A chunk that does not fit the structure so far widens it, and the sweep starts again: mostly that is the first chunk.
*/
PetscErrorCode FormLinearize(FathomForm form, FathomFormTerm *term, const double *const fields[], FathomPieces *pieces)
{
  const PetscBool rounded    = pieces->pieces->tensor->rounded;
  PetscInt        multiplied = 0;
  FathomChunk     chunk;

  PetscFunctionBegin;
  PetscCall(SetUpChunk(form, term, fields, pieces, rounded, &chunk));
  for (PetscInt first = 0; first < term->geometry->nBatches;) {
    PetscBool again = PETSC_FALSE;

    PetscCall(Differentiate(&chunk, first, pieces));
    for (FathomPiece *piece = pieces->pieces; piece < pieces->pieces + pieces->n && !again; piece++) {
      const FathomTensor tensor = piece->tensor;
      const unsigned     before = piece->structure;

      PetscCall(Extract(&chunk, pieces, piece));
      if (piece->structure != before) {
        /* D cannot shrink and the chunk can, so D is allocated first. */
        const PetscBool grows = TensorGrows(tensor, piece->structure);

        if (grows) PetscCall(KernelFree(&form->chunk.data));
        PetscCall(TensorSetStructure(tensor, piece->structure));
        if (grows) PetscCall(SetUpChunk(form, term, fields, pieces, rounded, &chunk));
        again = (PetscBool)(grows || first);
      }
      if (!again && tensor->layout.size)
        PetscCall(rounded ? StoreRounded(&chunk, pieces, &multiplied, &again) : ChunkStore(&chunk, piece, tensor));
    }
    first = again ? 0 : chunk.arrays.end;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each chunk stores D with the structure so far. Since that changes the rounding, the deterministic mode stores all. */
PetscErrorCode FormAssemble(FathomForm form, FathomFormTerm *term, const double *const fields[],
                            const FathomAssembly *assembly, FathomPieces *pieces)
{
  FathomChunk chunk;

  PetscFunctionBegin;
  PetscCall(SetUpChunk(form, term, fields, pieces, PETSC_TRUE, &chunk));
  while (chunk.arrays.end < term->geometry->nBatches) {
    PetscCall(Differentiate(&chunk, chunk.arrays.end, pieces));
    for (FathomPiece *piece = pieces->pieces; piece < pieces->pieces + pieces->n; piece++) {
      struct _n_FathomTensor tensor = TensorOf(&chunk, LayoutOf(piece));

      PetscCall(Extract(&chunk, pieces, piece));
      TensorLayOut(&tensor, term->schedule.nColours ? FATHOM_TENSOR_FULL : piece->structure);
      PetscCall(ChunkStore(&chunk, piece, &tensor));
      if (assembly->precision == FATHOM_PRECISION_SINGLE) {
        /* The density's result has been stored, and its room is free. */
        tensor.single =
          (FathomScratch){chunk.piece ? chunk.piece : chunk.arrays.out, TensorCount(&tensor) * sizeof(float)};
        PetscCall(TensorRound(&tensor));
      }
      PetscCall(AssemblyAdd(assembly, &(FathomElementTerm){&tensor, *piece->rows, *piece->columns, term->schedule},
                            (PetscBool) !(piece->structure & FATHOM_TENSOR_SKEW), tensor.first, tensor.end,
                            &form->scratch));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
