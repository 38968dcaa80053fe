/* FathomStudy: which of its parts run where the kernels do, and which on the host. */
#include "src/inverse/pde/pde.h"
#include "src/study/study.h"
#include "src/sys/cards.h"
#include "src/sys/memory.h"
#include <fathom/aijsingle.h>
#include <fathom/amgsingle.h>
#include <fathom/device.h>
#include <fathom/element.h>
#include <fathom/multigrid.h>

typedef struct {
  PetscViewer viewer;                            /* or NULL */
  char        strays[FATHOM_MESSAGE_LENGTH / 2]; /* the parts of full size that are on the host */
} Survey;

static const char *Place(PetscBool withKernels)
{
  return !withKernels ? "host" : PetscMemTypeDevice(KernelMemType()) ? "device" : "host, in Kokkos";
}

static PetscErrorCode Print(const Survey *survey, const char part[], const char what[], PetscBool withKernels)
{
  PetscFunctionBegin;
  if (survey->viewer)
    PetscCall(PetscViewerASCIIPrintf(survey->viewer, "%-23s %-26s %s\n", part, what, Place(withKernels)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Add(Survey *survey, const char part[], const char type[], PetscBool withKernels)
{
  const size_t length = strlen(survey->strays);

  PetscFunctionBegin;
  PetscCall(Print(survey, part, type, withKernels));
  if (!withKernels && !strstr(survey->strays, part))
    PetscCall(PetscSNPrintf(survey->strays + length, sizeof(survey->strays) - length, "%s%s (%s)", length ? ", " : "",
                            part, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether a type of Vec or Mat keeps its entries in kernel memory. */
static PetscBool IsWithKernels(const char type[])
{
  if (!strcmp(type, MATELEMENT) || strstr(type, MATAIJSINGLE)) return PETSC_TRUE;
  return strstr(type, "kokkos") && SharesMemoryWithPETSc();
}

static PetscErrorCode AddType(Survey *survey, const char part[], const char type[])
{
  return Add(survey, part, type, IsWithKernels(type));
}

/* Of a preconditioner that is no cycle of Fathom's. Any type but those known to follow their matrix counts as the host's. */
static PetscErrorCode FollowsKernels(PC pc, PetscBool *follows)
{
  PetscBool hypre, single, given;
  PetscInt  device = 0;
  Mat       P;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, follows, PCNONE, PCJACOBI, PCMAT, PCGAMG, ""));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCHYPRE, &hypre));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCAMGSINGLE, &single));
  if (single) PetscCall(PCAMGSingleGetInt(pc, "device", &device));
  PetscCall(PCGetOperatorsSet(pc, NULL, &given));
  if (given) PetscCall(PCGetOperators(pc, NULL, &P));
  *follows = (*follows || device || (hypre && PetscDefined(HAVE_HYPRE_DEVICE))) && given &&
             ((PetscObject)P)->type_name && IsWithKernels(((PetscObject)P)->type_name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the finest level can stray. The others are listed once a cycle is set up, down to the coarse solver. */
static PetscErrorCode AddPreconditioner(Survey *survey, const char part[], KSP ksp)
{
  PetscBool finest = PETSC_TRUE;

  PetscFunctionBegin;
  while (ksp) {
    PetscInt  counts[2] = {0, 0}; /* of the levels with the kernels, and on the host */
    PetscBool cycle, follows = PETSC_FALSE;
    PCType    type;
    PC        pc;

    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCGetType(pc, &type));
    PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &cycle, PCPMG, PCGMG, ""));
    if (cycle) {
      PetscCall(PCMultigridGetNumLevels(pc, &counts[0]));
      PetscCall(PCMultigridGetNumHostLevels(pc, &counts[1]));
      follows = !counts[0];
    } else PetscCall(FollowsKernels(pc, &follows));
    if (!counts[0]) {
      if (type) PetscCall(finest ? Add(survey, part, type, follows) : Print(survey, "", type, follows));
      break;
    }
    /* The last level is the coarse solver's. */
    counts[0] -= PetscMax(counts[1], 1);
    counts[1] = PetscMax(counts[1] - 1, 0);
    for (int k = 0; k < 2; k++) {
      char what[64];

      if (!counts[k]) continue;
      PetscCall(PetscSNPrintf(what, sizeof(what), "%s, %" PetscInt_FMT " smoothed level%s", type, counts[k],
                              counts[k] > 1 ? "s" : ""));
      PetscCall(finest ? Add(survey, part, what, !k) : Print(survey, "", what, !k));
      finest = PETSC_FALSE;
    }
    PetscCall(PCMultigridGetCoarseSolver(pc, &ksp));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddExperiment(Survey *survey, FathomModel model, PetscInt e)
{
  FathomPDE    pde;
  FathomMisfit misfit;
  const char  *type;
  KSP          ksp;
  Mat          A;
  Vec          data;

  PetscFunctionBegin;
  PetscCall(FathomModelGetExperiment(model, e, &pde, &misfit));
  PetscCall(FathomMisfitGetData(misfit, &data));
  if (data) PetscCall(AddType(survey, "observations", ((PetscObject)data)->type_name));
  if (!pde) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomPDEGetJacobian(pde, &A));
  if (!A) PetscFunctionReturn(PETSC_SUCCESS); /* callbacks run where their author has them run */
  PetscCall(MatGetVecType(A, &type));
  PetscCall(AddType(survey, "state vectors", type));
  PetscCall(AddType(survey, "Jacobian", ((PetscObject)A)->type_name));
  PetscCall(PDEGetBlockMatType(pde, &type));
  PetscCall(AddType(survey, "other blocks", type));
  PetscCall(PDEGetKSP(pde, &ksp));
  PetscCall(AddPreconditioner(survey, "state preconditioner", ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddPrior(Survey *survey, FathomPrior prior)
{
  KSP ksp;
  Mat K;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetOperators(prior, &K, NULL));
  if (!K) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AddType(survey, "prior matrices", ((PetscObject)K)->type_name));
  PetscCall(FathomPriorGetKSPs(prior, &ksp, NULL));
  PetscCall(AddPreconditioner(survey, "prior preconditioner", ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddParts(Survey *survey, FathomStudy study)
{
  Vec mean;

  PetscFunctionBegin;
  PetscCall(FathomPriorGetMean(study->prior, &mean));
  PetscCall(AddType(survey, "parameter vectors", ((PetscObject)mean)->type_name));
  if (!study->parameter) PetscCall(AddPrior(survey, study->prior));
  for (PetscInt b = 0; study->parameter && b < study->parameter->names.n; b++) {
    if (study->parameter->blocks[b].kind <= FATHOM_KIND_CELLS)
      PetscCall(AddPrior(survey, study->parameter->blocks[b].prior));
  }
  for (PetscInt e = 0; e < study->nExperiments; e++) {
    if (survey->viewer && study->nExperiments > 1)
      PetscCall(PetscViewerASCIIPrintf(survey->viewer, "experiment %" PetscInt_FMT "\n", e));
    PetscCall(AddExperiment(survey, study->model, e));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyViewPlacement(FathomStudy study, PetscViewer viewer)
{
  Survey survey = {.viewer = viewer};

  PetscFunctionBegin;
  PetscCall(PetscViewerASCIIPrintf(viewer, "What runs where:\n"));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(FathomDeviceView(viewer));
  if (study->setUp) PetscCall(AddParts(&survey, study));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudySayPlacement(FathomStudy study)
{
  PetscBool leads = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(StudyLeads(study, &leads));
  if (leads && study->monitor && PetscMemTypeDevice(KernelMemType()))
    PetscCall(StudyViewPlacement(study, PETSC_VIEWER_STDOUT_(study->hdr.comm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StudyCheckPlacement(FathomStudy study)
{
  const PetscBool device = PetscMemTypeDevice(KernelMemType());
  Survey          survey = {0};
  PetscMPIInt     sharers;

  PetscFunctionBegin;
  PetscCheck(device || !study->requireDevice, study->hdr.comm, PETSC_ERR_SUP_SYS,
             "-study_require_device is set, but this Fathom was built with a Kokkos for the host; see docs/gpu.md");
  if (!device) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AddParts(&survey, study));
  PetscCheck(!survey.strays[0] || !study->requireDevice, study->hdr.comm, PETSC_ERR_ARG_INCOMP,
             "-study_require_device is set, but these would run on the host: %s", survey.strays);
  if (survey.strays[0])
    PetscCall(StudySay(study, PETSC_TRUE, "Warning: the kernels run on a device, but these run on the host: %s",
                       survey.strays));
  PetscCall(CardsCountSharers(StudyAllGroups(study), &sharers));
  if (sharers > 1) PetscCall(StudySay(study, PETSC_TRUE, "Warning: %d ranks share one card", sharers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudySetRequireDevice - Makes it an error, rather than a warning, that a part of full size would run on the host

  Logically Collective

  Input Parameters:
+ study   - the study
- require - whether it is; by default not

  Options Database Key:
. -study_require_device - make it an error

  Level: intermediate

  Note:
  The parts are the kernels, the vectors, the matrices and the preconditioners' finest levels. They are checked before
  the first Newton step. `FathomStudyView()` lists them, with the coarser levels.

.seealso: `FathomStudy`, `FathomStudyGetRequireDevice()`, `FathomDeviceView()`
@*/
PetscErrorCode FathomStudySetRequireDevice(FathomStudy study, PetscBool require)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  study->requireDevice = require;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomStudyGetRequireDevice - Gets what `FathomStudySetRequireDevice()` sets

  Not Collective

  Level: intermediate
@*/
PetscErrorCode FathomStudyGetRequireDevice(FathomStudy study, PetscBool *require)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(study, FATHOM_STUDY_CLASSID, 1);
  PetscAssertPointer(require, 2);
  *require = study->requireDevice;
  PetscFunctionReturn(PETSC_SUCCESS);
}
