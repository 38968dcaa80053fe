/* PCMIXED: a PCFIELDSPLIT with the defaults for a saddle point, under a solve that weighs its fields alike. */
#include <fathom/mixed.h>
#include "mat/form/form.h"
#include "src/fem/motions.h"
#include "src/fem/transfer.h"
#include "src/ksp/rounding.h"
#include "src/linalg/aij.h"
#include <fathom/multigrid.h>
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

typedef struct {
  PC             split;
  KSP            blocks[2]; /* borrowed: of the other fields, and of the Schur complement */
  IS             pressure;
  Mat            schur; /* assembled */
  Vec            scales, work, load;
  FathomRounding rounding;

  /* During a solve the equations are divided by the scales, and these hold what the solver had. */
  Mat weighted, plain;
  Vec rhs;
} PC_Mixed;

static PetscErrorCode PCPostSolve_Mixed(PC pc, KSP ksp, PETSC_UNUSED Vec b, PETSC_UNUSED Vec x)
{
  PC_Mixed *own = pc->data;

  PetscFunctionBegin;
  for (int k = 0; k < 2 && own->blocks[k]; k++) PetscCall(KSPAllowRounding_Internal(own->blocks[k], PETSC_FALSE));
  if (!own->plain) PetscFunctionReturn(PETSC_SUCCESS);
  pc->mat      = own->plain;
  ksp->vec_rhs = own->rhs;
  own->plain   = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCReset_Mixed(PC pc)
{
  PC_Mixed *own = pc->data;

  PetscFunctionBegin;
  PetscCall(PCDestroy(&own->split));
  PetscCall(ISDestroy(&own->pressure));
  PetscCall(MatDestroy(&own->schur));
  PetscCall(MatDestroy(&own->weighted));
  PetscCall(VecDestroy(&own->scales));
  PetscCall(VecDestroy(&own->work));
  PetscCall(VecDestroy(&own->load));
  *own = (PC_Mixed){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the Schur complement has more than a mass, as the drainage of a porous body gives it. */
static PetscErrorCode Diffuses(Mat S, PetscBool *diffuses)
{
  const Mat_Element *element = S->data;

  PetscFunctionBegin;
  *diffuses = PETSC_FALSE;
  for (PetscInt t = 0; t < element->nTerms; t++) *diffuses |= element->terms[t].tensor->layout.gg >= 0;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, diffuses, 1, MPI_C_BOOL, MPI_LOR, PetscObjectComm((PetscObject)S)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A polynomial inverts a mass matrix of any sign and scale, and alike on any ranks or device. */
static PetscErrorCode ConfigureMass(PC pc)
{
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(PCSetType(pc, PCKSP));
  PetscCall(PCKSPGetKSP(pc, &ksp));
  PetscCall(KSPSetType(ksp, KSPCHEBYSHEV));
  PetscCall(KSPChebyshevEstEigSet(ksp, 0, 0.04, 0, 1.1));
  PetscCall(KSPSetTolerances(ksp, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 7));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_NONE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PCFIELDSPLIT has read the options of a block already. They are read again after its defaults. */
static PetscErrorCode ConfigureBlock(KSP ksp, DM dm, PetscBool multigrid)
{
  MatNullSpace motions = NULL;
  Mat          P;
  PC           pc;

  PetscFunctionBegin;
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  if (multigrid) PetscCall(PCSetDM(pc, dm)); /* a PCKSP would take its vectors from it */
  PetscCall(multigrid ? PCSetType(pc, PCPMG) : ConfigureMass(pc));
  PetscCall(PCMultigridSetWarnings(pc, PETSC_FALSE));
  PetscCall(KSPSetFromOptions(ksp));
  /* PCPMG finds the rigid motions itself. */
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCPMG, &multigrid));
  if (!multigrid) PetscCall(DMCreateRigidMotions_Internal(dm, &motions));
  PetscCall(PCGetOperators(pc, NULL, &P));
  if (motions) PetscCall(MatSetNearNullSpace(P, motions));
  PetscCall(MatNullSpaceDestroy(&motions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSplit(PC pc, DM dm, Mat S)
{
  const PetscObject object = (PetscObject)pc;
  PC_Mixed         *own    = pc->data;
  FathomSpace       space;
  PetscBool         diffuses = PETSC_FALSE;
  PetscInt          n;
  KSP              *blocks;
  DM                dms[2];

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCheck(space->nFields > 1, object->comm, PETSC_ERR_ARG_WRONG,
             "mixed needs a DM with several fields; one field takes pmg");
  const PetscInt last     = SpacePressure(space)->field;
  const unsigned fields[] = {((1U << space->nFields) - 1) & ~(1U << last), 1U << last};

  PetscCall(PCCreate(object->comm, &own->split));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)own->split, object, 1));
  PetscCall(PetscObjectSetOptions((PetscObject)own->split, object->options));
  PetscCall(PCSetOptionsPrefix(own->split, object->prefix));
  PetscCall(PCSetType(own->split, PCFIELDSPLIT));
  PetscCall(PCSetOperators(own->split, pc->mat, pc->pmat));
  for (int k = 0; k < 2; k++) {
    const char *name = "rest";
    IS          is;

    PetscCall(PlexGetFields(dm, fields[k], &dms[k]));
    PetscCall(PlexCreateFieldsIS(dm, fields[k], &is));
    /* Not before: DMCreateSubDM() gives the element its name anew. */
    if (k || space->nFields == 2) PetscCall(DMGetFieldName_Internal(dm, k ? last : !last, &name));
    PetscCall(PCFieldSplitSetIS(own->split, name, is));
    if (k) own->pressure = is;
    else PetscCall(ISDestroy(&is));
  }
  PetscCall(PCFieldSplitSetType(own->split, PC_COMPOSITE_SCHUR));
  PetscCall(PCFieldSplitSetSchurFactType(own->split, PC_FIELDSPLIT_SCHUR_FACT_UPPER));
  PetscCall(
    PCFieldSplitSetSchurPre(own->split, S ? PC_FIELDSPLIT_SCHUR_PRE_USER : PC_FIELDSPLIT_SCHUR_PRE_A11, own->schur));
  /* PCSetFromOptions() would find -pc_type mixed. */
  PetscObjectOptionsBegin((PetscObject)own->split);
  PetscTryTypeMethod(own->split, setfromoptions, PetscOptionsObject);
  PetscOptionsEnd();
  PetscCall(PCSetUp(own->split));
  PetscCall(PCFieldSplitGetSubKSP(own->split, &n, &blocks));
  PetscCall(PetscArraycpy(own->blocks, blocks, 2));
  PetscCall(PetscFree(blocks));

  if (S) PetscCall(Diffuses(S, &diffuses));
  for (int k = 0; k < 2; k++) PetscCall(ConfigureBlock(own->blocks[k], dms[k], (PetscBool)(!k || diffuses)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The operator, or its transpose, and then the weights. */
static PetscErrorCode Weigh(Mat weighted, PetscBool transpose, Vec x, Vec y)
{
  PC_Mixed *own;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(weighted, &own));
  PetscCall((transpose ? MatMultTranspose : MatMult)(own->plain, x, y));
  PetscCall(VecPointwiseDivide(y, y, own->scales));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Weighted(Mat weighted, Vec x, Vec y)
{
  return Weigh(weighted, PETSC_FALSE, x, y);
}

static PetscErrorCode MatMultTranspose_Weighted(Mat weighted, Vec x, Vec y)
{
  return Weigh(weighted, PETSC_TRUE, x, y);
}

/* A KSP projects the weighted load, so with a null space all pressures weigh the same. */
static PetscErrorCode SetUpWeights(PC pc, Vec scales)
{
  PC_Mixed    *own = pc->data;
  MatNullSpace nullSpace;
  PetscReal    mean;
  VecType      type;
  Vec          part;

  PetscFunctionBegin;
  if (!own->scales) {
    PetscCall(VecDuplicate(scales, &own->scales));
    PetscCall(VecDuplicate(scales, &own->work));
    PetscCall(VecDuplicate(scales, &own->load));
    PetscCall(MatCreateShell(PetscObjectComm((PetscObject)pc), pc->pmat->rmap->n, pc->pmat->cmap->n, PETSC_DETERMINE,
                             PETSC_DETERMINE, own, &own->weighted));
    PetscCall(VecGetType(scales, &type));
    PetscCall(MatShellSetVecType(own->weighted, type));
    PetscCall(MatShellSetOperation(own->weighted, MATOP_MULT, (PetscErrorCodeFn *)MatMult_Weighted));
    PetscCall(MatShellSetOperation(own->weighted, MATOP_MULT_TRANSPOSE, (PetscErrorCodeFn *)MatMultTranspose_Weighted));
  }
  PetscCall(VecCopy(scales, own->scales));
  PetscCall(MatGetNullSpace(pc->mat, &nullSpace));
  if (!nullSpace) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetSubVector(scales, own->pressure, &part));
  PetscCall(VecMean(part, &mean));
  PetscCall(VecRestoreSubVector(scales, own->pressure, &part));
  PetscCall(VecISSet(own->scales, own->pressure, mean));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Mixed(PC pc)
{
  PC_Mixed *own = pc->data;
  PetscBool kokkos, host;
  VecType   type;
  Vec       scales;
  Mat       S;
  DM        dm;

  PetscFunctionBegin;
  PetscCall(MatGetDM(pc->pmat, &dm));
  if (!dm) dm = pc->dm;
  PetscCheck(dm, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_WRONGSTATE, "mixed needs the DM of the fields");
  if (pc->flag != SAME_NONZERO_PATTERN) PetscCall(PCReset_Mixed(pc));
  PetscCall(PetscObjectQuery((PetscObject)pc->pmat, FATHOM_MAT_SCHUR, (PetscObject *)&S));
  PetscCall(PetscObjectQuery((PetscObject)pc->pmat, FATHOM_MAT_SCALES, (PetscObject *)&scales));
  PetscCall(MatGetVecType(pc->pmat, &type));
  PetscCall(PetscStrendswith(type, VECKOKKOS, &kokkos));
  /* The blocks of a MATAIJ have the host's vectors, whatever it has itself. */
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc->pmat, &host, MATSEQAIJ, MATMPIAIJ, ""));
  if (S)
    PetscCall(MatConvert(S, kokkos && !host ? MATAIJKOKKOS : MATAIJ, own->schur ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX,
                         &own->schur));
  if (S && host) PetscCall(MatSetVecType(own->schur, VECSTANDARD));
  if (!own->split) PetscCall(CreateSplit(pc, dm, S));
  PetscCall(PCSetOperators(own->split, pc->mat, pc->pmat));
  PetscCall(PCSetFailedReason(own->split, PC_NOERROR));
  PetscCall(PCSetUp(own->split));
  for (int k = 0; k < 2; k++) {
    PC block;

    PetscCall(KSPGetPC(own->blocks[k], &block));
    PetscCall(PCSetFailedReason(block, PC_NOERROR));
  }
  if (scales) PetscCall(SetUpWeights(pc, scales));
  own->rounding.noise = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As PCEISENSTAT does, this hands the solver another operator. One that preconditions from the left would see no change. */
static PetscErrorCode PCPreSolve_Mixed(PC pc, KSP ksp, Vec b, PETSC_UNUSED Vec x)
{
  PC_Mixed *own = pc->data;

  PetscFunctionBegin;
  PetscCall(RoundingDecide(pc, ksp, &own->rounding));
  for (int k = 0; k < 2; k++) PetscCall(KSPAllowRounding_Internal(own->blocks[k], own->rounding.allowed));
  if (!own->scales || own->plain || ksp->pc_side != PC_RIGHT || ksp->normtype != KSP_NORM_UNPRECONDITIONED)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecPointwiseDivide(own->load, b, own->scales));
  own->plain   = pc->mat;
  own->rhs     = ksp->vec_rhs;
  pc->mat      = own->weighted;
  ksp->vec_rhs = own->load;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(PC pc, PetscBool transpose, Vec b, Vec x)
{
  const PC_Mixed *own = pc->data;
  MatNullSpace    nullSpace;
  PCFailedReason  reason;

  PetscFunctionBegin;
  if (own->plain) PetscCall(VecPointwiseMult(own->work, b, own->scales));
  PetscCall((transpose ? PCApplyTranspose : PCApply)(own->split, own->plain ? own->work : b, x));
  PetscCall(PCGetFailedReason(own->split, &reason));
  if (reason) PetscCall(PCSetFailedReason(pc, PC_SUBPC_ERROR));
  PetscCall(MatGetNullSpace(own->plain ? own->plain : pc->mat, &nullSpace));
  if (nullSpace && !reason) PetscCall(MatNullSpaceRemove(nullSpace, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Mixed(PC pc, Vec b, Vec x)
{
  return Apply(pc, PETSC_FALSE, b, x);
}

static PetscErrorCode PCApplyTranspose_Mixed(PC pc, Vec b, Vec x)
{
  return Apply(pc, PETSC_TRUE, b, x);
}

static PetscErrorCode PCView_Mixed(PC pc, PetscViewer viewer)
{
  const PC_Mixed *own = pc->data;

  return own->split ? PCView(own->split, viewer) : PETSC_SUCCESS;
}

static PetscErrorCode PCDestroy_Mixed(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCReset_Mixed(pc));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

FATHOM_INTERN PetscErrorCode PCCreate_Mixed(PC pc);

/*MC
  PCMIXED - "mixed", for a `DMPLEX` with several fields: Stokes flow, poroelasticity and other saddle points

  Level: beginner

  Notes:
  It is a `PCFIELDSPLIT` of the upper Schur type, and takes all options of that. The pressure is the last field of the
  lowest degree, and the other fields get one cycle of `PCPMG`.

  The Jacobian of a `FathomForm` brings the matrix for its Schur complement: the pressure's own block, plus its mass over the
  local viscosity or stiffness. A solver that preconditions from the right, as `KSPFGMRES` does, then measures its residual
  over the roots of the diagonal, so that its tolerance means the same in all units. For any other matrix, put such a mass
  matrix into the pressure's block of the second matrix of `KSPSetOperators()`.

.seealso: `PCFIELDSPLIT`, `PCPMG`, `FathomFormCreateState()`
M*/
PetscErrorCode PCCreate_Mixed(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PetscCalloc(sizeof(PC_Mixed), &pc->data));
  pc->ops->setup          = PCSetUp_Mixed;
  pc->ops->presolve       = PCPreSolve_Mixed;
  pc->ops->postsolve      = PCPostSolve_Mixed;
  pc->ops->apply          = PCApply_Mixed;
  pc->ops->applytranspose = PCApplyTranspose_Mixed;
  pc->ops->view           = PCView_Mixed;
  pc->ops->reset          = PCReset_Mixed;
  pc->ops->destroy        = PCDestroy_Mixed;
  PetscFunctionReturn(PETSC_SUCCESS);
}
