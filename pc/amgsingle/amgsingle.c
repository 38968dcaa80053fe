/* PCAMGSINGLE: fits a matrix and the user's parameters to single precision, and hands them to BoomerAMG. */
#include <fathom/amgsingle.h>
#include <float.h>
#include <petsc/private/pcimpl.h>
#include "pc/amgsingle/blocks.h"
#include "pc/amgsingle/linear.h"
#include "pc/amgsingle/rows.h"
#include "pc/amgsingle/system.h"
#include "src/ksp/offer.h"
#include "src/ksp/rounding.h"
#include "src/linalg/array.h"

FATHOM_INTERN PetscErrorCode PCCreate_AMGSingle(PC pc);

#ifdef FATHOM_HAVE_HYPRE_SINGLE

typedef struct {
  AMGParameters asked, used;
  BoomerAMG     amg;    /* NULL before set-up and after a failed one */
  PC            linear; /* takes the place of amg, in double precision, from the first application that may not round */
  PC            bundled; /* takes its place for bundles, from the first that are asked for */
  FathomRounding rounding;
  BoomerAMGInfo  info;
  PetscBool3     symmetric;
  PetscReal      contrast;        /* of the diagonal of the rows that are coupled to others */
  Vec            rowScales, work; /* NULL unless amg and linear are of the matrix with its rows so scaled */
  const char    *failure;
} PC_AMGSingle;

/* Floats span 2^254. Half of that is left to the vectors, whose entries vary as the diagonal does. */
static const PetscReal widestDiagonal = 0x1p120;

/*
  Past the first contrast, what holds a stiff region in place is below the rounding of its own entries, so the cycle may
  not round. Past the second, even the rounding of the interpolations pins the region.
*/
static const PetscReal cycleContrast = 1e7, setUpContrast = 1e9;

/* Contractions of a cycle at which another is worth a trial, and at which it would mislead a solver. */
static const PetscReal slowCycle = 0.9, unstableCycle = 2;

/* hypre eliminates the coarsest level anew in every cycle. */
static const PetscInt mostEliminated = 300;

static PetscLogEvent setUpEvent, applyEvent;

static PetscBool OnHost(const AMGParameters *parameters)
{
  return parameters->value[AMG_DEVICE] == 0;
}

/* The power of two that centres A in the range of floats, or 0 if it does not fit; or why no cycle can work. */
static PetscErrorCode ChooseScale_Private(Mat A, PetscReal *scale, PetscReal *contrast, const char **failure)
{
  PetscReal     largest, smallest, coupled[2], extremes[4];
  FathomVecView diagonalView, normsView;
  Vec           diagonal, norms;
  PetscInt      m;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &norms, &diagonal));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(MatGetRowNorms_Internal(A, norms));
  PetscCall(VecGetLocalSize(norms, &m));
  PetscCall(VecGetView_Internal(diagonal, FATHOM_READ, &diagonalView));
  PetscCall(VecGetView_Internal(norms, FATHOM_READ, &normsView));
  PetscCall(ArrayMaxAbs(m, normsView.values, &extremes[0]));
  PetscCall(AMGSmallestDiagonal(m, diagonalView.values, normsView.values, &smallest));
  PetscCall(AMGCoupledRange(m, diagonalView.values, normsView.values, coupled));
  PetscCall(VecRestoreView_Internal(&diagonalView));
  PetscCall(VecRestoreView_Internal(&normsView));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(VecDestroy(&norms));
  extremes[1] = -smallest;
  extremes[2] = coupled[1];
  extremes[3] = -coupled[0];
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, extremes, 4, MPIU_REAL, MPI_MAX, PetscObjectComm((PetscObject)A)));
  largest   = extremes[0];
  smallest  = -extremes[1];
  *scale    = UnitScale(PetscSqrtReal(smallest) * PetscSqrtReal(largest));
  *contrast = extremes[3] < 0 ? extremes[2] / -extremes[3] : 1;
  if (!isfinite(largest)) *failure = "the matrix has an entry that is not finite";
  else if (smallest == 0) *failure = "a row that is not zero has a zero diagonal";
  else if (largest / widestDiagonal > smallest || *contrast > setUpContrast) *scale = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the matrix at its word, or else compares its product with the transposed one, once a set-up. */
static PetscErrorCode IsSymmetric_Private(PC pc, PetscBool *symmetric)
{
  PC_AMGSingle *data = pc->data;
  PetscBool     known;

  PetscFunctionBegin;
  if (data->symmetric == PETSC_BOOL3_UNKNOWN) {
    PetscCall(MatIsSymmetricKnown(pc->pmat, &known, symmetric));
    if (!known) {
      PetscRandom random;
      Vec         x, y, z;
      PetscReal   size, difference;

      PetscCall(PetscRandomCreate(PetscObjectComm((PetscObject)pc), &random));
      PetscCall(MatCreateVecs(pc->pmat, &x, &y));
      PetscCall(VecDuplicate(y, &z));
      PetscCall(VecSetRandom(x, random));
      PetscCall(MatMult(pc->pmat, x, y));
      PetscCall(MatMultTranspose(pc->pmat, x, z));
      PetscCall(VecAXPY(z, -1.0, y));
      /* Relative to each row, so that large rows do not hide small ones. */
      PetscCall(MatGetDiagonal(pc->pmat, x));
      PetscCall(VecMaxPointwiseDivide(y, x, &size));
      PetscCall(VecMaxPointwiseDivide(z, x, &difference));
      *symmetric = difference <= FLT_EPSILON * size;
      PetscCall(VecDestroy(&x));
      PetscCall(VecDestroy(&y));
      PetscCall(VecDestroy(&z));
      PetscCall(PetscRandomDestroy(&random));
    }
    data->symmetric = PetscBoolToBool3(*symmetric);
  }
  *symmetric = PetscBool3ToBool(data->symmetric);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Over-relaxation, and all that rests on CG's estimate of a spectrum, is safe for symmetric matrices only. */
static PetscErrorCode FitRelaxation_Private(PC pc)
{
  PC_AMGSingle *data   = pc->data;
  AMGParameters safe   = data->used;
  PetscBool     differ = PETSC_FALSE, symmetric;

  PetscFunctionBegin;
  for (int i = AMG_RELAX_WEIGHT; i <= AMG_OUTER_RELAX_WEIGHT; i++)
    if (safe.value[i] > 1 || safe.value[i] < 0) safe.value[i] = 1;
  for (int i = AMG_RELAX_TYPE_DOWN; i <= AMG_RELAX_TYPE_COARSE; i++)
    if (safe.value[i] == AMG_RELAX_CHEBYSHEV || safe.value[i] == AMG_RELAX_CG) safe.value[i] = AMG_RELAX_L1_JACOBI;
  for (int i = 0; i < AMG_NUM_PARAMETERS; i++) differ |= safe.value[i] != data->used.value[i];
  if (!differ) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(IsSymmetric_Private(pc, &symmetric));
  if (symmetric) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscInfo(pc, "The matrix is not symmetric: dropping the relaxation settings that need symmetry\n"));
  data->used = safe;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  With separate weights for the two signs, hypre's multipass interpolation reads a null pointer at the coarse points of
  other ranks. Aggressive levels use it too. For a system, ext+e-mm mixes the components on a device, and in
  hypre 2.32 leaks an array of the ghosts.
*/
static PetscErrorCode FitInterpolation_Private(PC pc)
{
  PetscReal  *value = ((PC_AMGSingle *)pc->data)->used.value, *type = &value[AMG_INTERP_TYPE];
  PetscMPIInt nRanks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)pc), &nRanks));
  if (*type == AMG_INTERP_EXT_E_MM && value[AMG_NUMFUNCTIONS] > 1 && (nRanks > 1 || value[AMG_DEVICE]))
    *type = AMG_INTERP_EXT;
  if (nRanks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  if (*type == AMG_INTERP_MULTIPASS_WTS) *type = AMG_INTERP_MULTIPASS;
  if (*type == AMG_INTERP_STANDARD_WTS && value[AMG_AGG_NL]) *type = AMG_INTERP_STANDARD;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  The levels below one with restored rows were built as if those rows were pinned, and do little for them. If that level
  is small enough to be solved directly, the hierarchy is built again to end there. So is one of a single level that was to
  be gathered, which hypre cannot apply.
*/
static PetscErrorCode Build_Private(PC_AMGSingle *data, Mat A, PetscReal scale, PetscInt nVectors, const Vec vectors[])
{
  PetscReal *value = data->used.value;
  PetscInt   rows;
  PetscBool  again = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(BoomerAMGCreate(A, scale, &data->used, nVectors, vectors, &data->amg, &data->info));
  rows = data->info.restoredLevelRows;
  if (rows > value[AMG_MAX_COARSE_SIZE] && rows <= mostEliminated && !value[AMG_SEQ_THRESHOLD] &&
      value[AMG_RELAX_TYPE_COARSE] == AMG_RELAX_ELIMINATION)
    value[AMG_MAX_COARSE_SIZE] = rows;
  else if (data->info.levels == 1 && value[AMG_SEQ_THRESHOLD]) value[AMG_SEQ_THRESHOLD] = 0;
  else again = PETSC_FALSE;
  if (again) {
    PetscCall(BoomerAMGDestroy(&data->amg));
    PetscCall(BoomerAMGCreate(A, scale, &data->used, nVectors, vectors, &data->amg, &data->info));
  }
  if (!data->info.finite) PetscCall(BoomerAMGDestroy(&data->amg));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Builds a hierarchy with the rows scaled or not, if single precision can. A symmetric matrix needs no measurement. */
static PetscErrorCode Try_Private(PC pc, PetscBool scaled, PetscInt nVectors, const Vec vectors[],
                                  PetscReal *contraction)
{
  PC_AMGSingle   *data = pc->data;
  const PetscBool host = OnHost(&data->used);
  PetscBool       symmetric;
  PetscReal       scale;
  Mat             A;

  PetscFunctionBegin;
  PetscCall(BoomerAMGDestroy(&data->amg));
  PetscCall(VecDestroy(&data->rowScales));
  if (scaled) PetscCall(AMGCreateRowScales(pc->pmat, &data->rowScales));
  PetscCall(AMGScaleRows(pc->pmat, data->rowScales, &A));
  CallOn(host, ChooseScale_Private(A, &scale, &data->contrast, &data->failure));
  if (!data->failure && scale) CallOn(host, Build_Private(data, A, scale, nVectors, vectors));
  *contraction = data->amg ? 0 : PETSC_INFINITY;
  PetscCall(IsSymmetric_Private(pc, &symmetric));
  if (data->amg && !symmetric) {
    CallOn(host, AMGMeasureContraction(data->amg, A, contraction));
    PetscCall(PetscInfo(pc, "With the rows %s, the contraction is %g\n", scaled ? "scaled" : "as given", *contraction));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves none if neither form of the rows gives a stable cycle in single precision. */
static PetscErrorCode ChooseHierarchy_Private(PC pc, PetscInt nVectors, const Vec vectors[])
{
  PC_AMGSingle *data = pc->data;
  PetscReal     given, scaled;

  PetscFunctionBegin;
  PetscCall(Try_Private(pc, PETSC_FALSE, nVectors, vectors, &given));
  if (given <= slowCycle || data->failure || data->symmetric == PETSC_BOOL3_TRUE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Try_Private(pc, PETSC_TRUE, nVectors, vectors, &scaled));
  if (PetscMin(given, scaled) > unstableCycle) {
    PetscCall(BoomerAMGDestroy(&data->amg));
    PetscCall(VecDestroy(&data->rowScales));
    data->info = (BoomerAMGInfo){0};
  } else if (given < scaled) PetscCall(Try_Private(pc, PETSC_FALSE, nVectors, vectors, &given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the hierarchy, until the next set-up. Levels below one with restored rows are of little use. */
static PetscErrorCode StopRounding_Private(PC pc)
{
  PC_AMGSingle *data = pc->data;
  Mat           A;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(setUpEvent, pc, 0, 0, 0));
  PetscCall(AMGScaleRows(pc->pmat, data->rowScales, &A));
  PetscCall(AMGCreateCycle(pc, A, data->amg, data->info.restoredLevelRows, &data->used, FATHOM_PRECISION_DOUBLE,
                           &data->linear));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscLogEventEnd(setUpEvent, pc, 0, 0, 0));
  PetscCall(BoomerAMGDestroy(&data->amg));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCReset_AMGSingle(PC pc)
{
  PC_AMGSingle *data = pc->data;

  PetscFunctionBegin;
  PetscCall(BoomerAMGDestroy(&data->amg));
  PetscCall(PCDestroy(&data->linear));
  PetscCall(PCDestroy(&data->bundled));
  PetscCall(VecDestroy(&data->rowScales));
  PetscCall(VecDestroy(&data->work));
  data->info           = (BoomerAMGInfo){0};
  data->symmetric      = PETSC_BOOL3_UNKNOWN;
  data->failure        = NULL;
  data->rounding.noise = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_AMGSingle(PC pc)
{
  PC_AMGSingle  *data     = pc->data;
  const MPI_Comm comm     = PetscObjectComm((PetscObject)pc);
  Vec           *vectors  = NULL;
  PetscInt       nVectors = 0, N;
  PetscBool      square;

  PetscFunctionBegin;
  PetscCall(PCReset_AMGSingle(pc));
  pc->failedreason = PC_NOERROR;
  PetscCall(MatHasCongruentLayouts(pc->pmat, &square));
  PetscCheck(square, comm, PETSC_ERR_ARG_SIZ, "PCAMGSINGLE needs a square matrix with rows and columns divided alike");
  PetscCall(MatGetSize(pc->pmat, &N, NULL));
  if (!N) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AMGParametersCheck(comm, &data->asked));
  data->used = data->asked;
  PetscCall(FitRelaxation_Private(pc));
  PetscCall(AMGFitSystem(pc, &data->used, &nVectors, &vectors));
  PetscCall(FitInterpolation_Private(pc));
  PetscCall(PetscLogEventBegin(setUpEvent, pc, 0, 0, 0));
  PetscCall(ChooseHierarchy_Private(pc, nVectors, vectors));
  PetscCall(PetscLogEventEnd(setUpEvent, pc, 0, 0, 0));
  PetscCall(VecDestroyVecs(nVectors, &vectors));
  if (data->failure) {
    pc->failedreason = PC_SETUP_ERROR;
    PetscCall(PetscInfo(pc, "Set-up failed: %s\n", data->failure));
    PetscCheck(!pc->erroriffailure, comm, PETSC_ERR_NOT_CONVERGED, "PCAMGSINGLE failed: %s", data->failure);
  } else if (!data->amg || data->contrast > cycleContrast) PetscCall(StopRounding_Private(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCPreSolve_AMGSingle(PC pc, KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  return RoundingDecide(pc, ksp, &((PC_AMGSingle *)pc->data)->rounding);
}

static PetscErrorCode PCPostSolve_AMGSingle(PC pc, PETSC_UNUSED KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  ((PC_AMGSingle *)pc->data)->rounding.allowed = PETSC_FALSE;
  return PETSC_SUCCESS;
}

static PetscErrorCode Cycle_Private(PC pc, PetscBool transpose, Vec b, Vec x)
{
  PC_AMGSingle *data = pc->data;

  PetscFunctionBegin;
  if (data->amg && !data->rounding.allowed) PetscCall(StopRounding_Private(pc));
  if (data->linear) {
    PetscCall((transpose ? PCApplyTranspose : PCApply)(data->linear, b, x));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!data->amg) {
    PetscCall(VecFlag(x, data->failure != NULL));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (transpose) {
    PetscBool symmetric;

    PetscCall(IsSymmetric_Private(pc, &symmetric));
    if (!symmetric) PetscCall(BoomerAMGTransposeLevels(data->amg));
  }
  PetscCall(PetscLogEventBegin(applyEvent, pc, b, x, 0));
  CallOn(OnHost(&data->used), BoomerAMGApply(data->amg, transpose, b, x));
  PetscCall(PetscLogEventEnd(applyEvent, pc, b, x, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_AMGSingle(PC pc, Vec b, Vec x)
{
  PC_AMGSingle *data = pc->data;

  PetscFunctionBegin;
  if (data->rowScales) {
    if (!data->work) PetscCall(VecDuplicate(b, &data->work));
    PetscCall(VecPointwiseMult(data->work, data->rowScales, b));
    b = data->work;
  }
  PetscCall(Cycle_Private(pc, PETSC_FALSE, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApplyTranspose_AMGSingle(PC pc, Vec b, Vec x)
{
  const PC_AMGSingle *data = pc->data;

  PetscFunctionBegin;
  PetscCall(Cycle_Private(pc, PETSC_TRUE, b, x));
  if (data->rowScales) PetscCall(VecPointwiseMult(x, data->rowScales, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the cycle of PCGMG would do as well as hypre's, which takes only one vector at a time. */
static PetscBool HasStandIn(PC pc)
{
  const PC_AMGSingle *data = pc->data;

  return (PetscBool)(data->amg && data->info.levels > 1 && !data->info.restored &&
                     data->used.value[AMG_MAX_ITER] == 1 && data->symmetric == PETSC_BOOL3_TRUE && pc->mat == pc->pmat);
}

/* One solve in bundles repays the set-up of the stand-in. Single columns gain less, and take it only once it is there. */
static PetscErrorCode FathomOffer_AMGSingle(PetscObject object, FathomRequest request, FathomOffer *offer)
{
  const PC      pc   = (PC)object;
  PC_AMGSingle *data = pc->data;

  PetscFunctionBegin;
  if (request.bundled && !data->bundled && HasStandIn(pc)) {
    PetscCall(PetscLogEventBegin(setUpEvent, pc, 0, 0, 0));
    PetscCall(AMGCreateCycle(pc, pc->pmat, data->amg, 0, &data->used, FATHOM_PRECISION_SINGLE, &data->bundled));
    PetscCall(PetscLogEventEnd(setUpEvent, pc, 0, 0, 0));
  }
  if (data->bundled) PetscCall(PCGetOffer_Internal(data->bundled, request, offer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New parameters make the next application set up again. */
static void Adopt(PC pc, const AMGParameters *parameters)
{
  PC_AMGSingle *data = pc->data;

  for (int i = 0; i < AMG_NUM_PARAMETERS; i++)
    if (parameters->value[i] != data->asked.value[i]) pc->setupcalled = PETSC_FALSE;
  data->asked = *parameters;
}

static PetscErrorCode PCSetFromOptions_AMGSingle(PC pc, PetscOptionItems PetscOptionsObject)
{
  AMGParameters parameters = ((PC_AMGSingle *)pc->data)->asked;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Single-precision BoomerAMG options");
  PetscCall(AMGParametersSetFromOptions(&parameters, PetscOptionsObject));
  Adopt(pc, &parameters);
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCView_AMGSingle(PC pc, PetscViewer viewer)
{
  const PC_AMGSingle *data  = pc->data;
  const PetscBool     ready = data->info.finite && pc->setupcalled;
  PetscBool           ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  if (PetscMemTypeDevice(KernelMemType()) && OnHost(&data->asked))
    PetscCall(PetscViewerASCIIPrintf(viewer, "  runs on the host, with copies of a device's matrix and vectors\n"));
  if (data->failure) PetscCall(PetscViewerASCIIPrintf(viewer, "  set-up failed: %s\n", data->failure));
  if (ready)
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "  %" PetscInt_FMT " levels, grid complexity %.3g, operator complexity %.3g\n",
                                     data->info.levels, data->info.gridComplexity, data->info.operatorComplexity));
  if (data->rowScales) PetscCall(PetscViewerASCIIPrintf(viewer, "  rows divided by their diagonal\n"));
  if (ready && data->info.restored)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  %" PetscInt_FMT " coarse rows were lost to rounding and restored\n",
                                     data->info.restored));
  PetscCall(AMGParametersView(&data->asked, ready ? &data->used : NULL, viewer));
  if (data->linear) {
    PetscCall(PetscViewerASCIIPrintf(viewer, "  runs in double precision, as:\n"));
    PetscCall(PCView(data->linear, viewer));
  }
  if (data->bundled) {
    PetscCall(PetscViewerASCIIPrintf(viewer, "  runs on bundles as:\n"));
    PetscCall(PCView(data->bundled, viewer));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCAMGSingleSet_AMGSingle(PC pc, const char name[], const AMGValue *value)
{
  AMGParameters parameters = ((PC_AMGSingle *)pc->data)->asked;

  PetscFunctionBegin;
  PetscCall(AMGParametersSet(PetscObjectComm((PetscObject)pc), &parameters, name, value));
  Adopt(pc, &parameters);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCAMGSingleGet_AMGSingle(PC pc, const char name[], AMGValue *value)
{
  return AMGParametersGet(&((PC_AMGSingle *)pc->data)->asked, name, value);
}

static PetscErrorCode PCAMGSingleGetHierarchy_AMGSingle(PC pc, BoomerAMGInfo *info)
{
  *info = ((PC_AMGSingle *)pc->data)->info;
  return PETSC_SUCCESS;
}

static PetscErrorCode PCDestroy_AMGSingle(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCReset_AMGSingle(pc));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCAMGSingleSet_C", NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, FATHOM_OFFER, NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCAMGSingleGet_C", NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCAMGSingleGetHierarchy_C", NULL));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  PCAMGSINGLE - hypre's BoomerAMG in single precision, as a preconditioner of double-precision solves

  Options Database Keys:
+ -pc_amgsingle_coarsen_type (HMIS|PMIS|Falgout|...) - coarsening
. -pc_amgsingle_interp_type (ext+i|classical|...)    - interpolation
. -pc_amgsingle_P_max n                              - most entries in a row of the interpolation
. -pc_amgsingle_strong_threshold theta               - threshold of a strong connection
. -pc_amgsingle_agg_nl n                             - levels of aggressive coarsening
. -pc_amgsingle_relax_type_all type                  - relaxation
. -pc_amgsingle_relax_weight_all w                   - its weight
. -pc_amgsingle_seq_threshold n                      - rows at which a level is gathered
. -pc_amgsingle_device (true|false)                  - run on the device; the default if hypre was built for one
. -pc_amgsingle_pool_size mebibytes                  - freed device memory that a set-up may keep for reuse
. -pc_amgsingle_spmv (auto|hypre|vendor)             - whose kernel multiplies a matrix and a vector on a device
- -pc_amgsingle_spgemm (auto|hypre|vendor)           - whose multiplies two matrices

  Level: beginner

  Notes:
  `-help` lists all options. Each may also be spelt as for `PCHYPRE`, with `-pc_hypre_boomeramg_`.

  The matrix is `MATAIJ` or converts to it. It and each right-hand side are scaled by powers of two. The rows of a
  nonsymmetric matrix are divided by their diagonal if that mends a slow or unstable cycle.

  It rounds only under a solver that tolerates that: `KSPCG`, `KSPFCG`, `KSPFGMRES`, `KSPGCR`, `KSPROCG`, `KSPREFINE` over
  one of these, or `KSPGMRES` on the left with a tolerance well above the rounding. For any other caller, and for a matrix
  that single precision cannot carry, it is a `PCGMG` in double precision over the same interpolations, with the options
  prefix `amgsingle_double_`. For the bundles of right-hand sides of `KSPFUSEDCG` it is such a cycle in single precision, with
  the prefix `amgsingle_bundle_`.

  Weights above 1, estimated weights, and Chebyshev and CG relaxation apply to symmetric matrices only. For others they
  become 1 and l1-Jacobi.

  On a device the defaults are PMIS, l1-Jacobi and stored restrictions, and a `MATAIJKOKKOS` and its vectors stay there.
  A setting for which hypre has no device kernels is an error.

.seealso: `PCAMGSingleSetInt()`, `PCAMGSingleSetReal()`, `PCAMGSingleSetChoice()`, `PCAMGSingleGetHierarchy()`, `PCHYPRE`
M*/
PetscErrorCode PCCreate_AMGSingle(PC pc)
{
  PC_AMGSingle *data;

  PetscFunctionBegin;
  PetscCall(PetscLogEventRegister("AMGSingleSetUp", PC_CLASSID, &setUpEvent));
  PetscCall(PetscLogEventRegister("AMGSingleApply", PC_CLASSID, &applyEvent));
  PetscCall(PetscNew(&data));
  AMGParametersSetDefaults(&data->asked);
  pc->data                = data;
  pc->ops->setup          = PCSetUp_AMGSingle;
  pc->ops->presolve       = PCPreSolve_AMGSingle;
  pc->ops->postsolve      = PCPostSolve_AMGSingle;
  pc->ops->apply          = PCApply_AMGSingle;
  pc->ops->applytranspose = PCApplyTranspose_AMGSingle;
  pc->ops->setfromoptions = PCSetFromOptions_AMGSingle;
  pc->ops->view           = PCView_AMGSingle;
  pc->ops->reset          = PCReset_AMGSingle;
  pc->ops->destroy        = PCDestroy_AMGSingle;
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCAMGSingleSet_C", PCAMGSingleSet_AMGSingle));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, FATHOM_OFFER, FathomOffer_AMGSingle));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCAMGSingleGet_C", PCAMGSingleGet_AMGSingle));
  PetscCall(
    PetscObjectComposeFunction((PetscObject)pc, "PCAMGSingleGetHierarchy_C", PCAMGSingleGetHierarchy_AMGSingle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#else

PetscErrorCode PCCreate_AMGSingle(PC pc)
{
  PetscFunctionBegin;
  SETERRQ(PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP_SYS,
          "PC type amgsingle needs a single-precision hypre, and this Fathom was built without one: configure it with "
          "FATHOM_HYPRE_SOURCE, or choose another type such as gamg");
}

#endif
