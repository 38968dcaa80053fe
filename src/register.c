/* The one list of Fathom's types, for programs that link the library and for those that load it. */
#include <fathom.h>
#include "src/sys/memory.h"

FATHOM_INTERN PetscErrorCode KSPCreate_FusedCG(KSP);
FATHOM_INTERN PetscErrorCode KSPCreate_ROCG(KSP);
FATHOM_INTERN PetscErrorCode KSPCreate_Refine(KSP);
FATHOM_INTERN PetscErrorCode MatRegister_AIJSingle(void);
FATHOM_INTERN PetscErrorCode MatCreate_Element(Mat);
FATHOM_INTERN PetscErrorCode MatSolverTypeRegister_Cyclic(void);
FATHOM_INTERN PetscErrorCode PCCreate_AMGSingle(PC);
FATHOM_INTERN PetscErrorCode PCCreate_GMG(PC);
FATHOM_INTERN PetscErrorCode PCCreate_PMG(PC);
FATHOM_INTERN PetscErrorCode TaoCreate_RSNCG(Tao);

static PetscBool registered = PETSC_FALSE;

static PetscErrorCode FathomUnregister_Private(void)
{
  PetscFunctionBegin;
  registered = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomRegisterAll - Registers Fathom's `Mat`, `PC`, `KSP` and `Tao` types with PETSc

  Not Collective

  Level: beginner

  Note:
  Call it after `PetscInitialize()`; further calls do nothing. A program that does not link Fathom gets the same types
  from the option `-dll_append /path/libfathom.so`. Either way it is an error if the program's PETSc is not the one
  that Fathom was built for.
@*/
PetscErrorCode FathomRegisterAll(void)
{
  if (!registered && FathomCheckPETSc()) return PETSC_ERR_LIB; /* before anything touches PETSc's stack */

  PetscFunctionBegin;
  if (registered) PetscFunctionReturn(PETSC_SUCCESS);
  registered = PETSC_TRUE;
  PetscCall(PetscRegisterFinalize(FathomUnregister_Private));
  PetscCall(FathomMemorySetFromOptions());
  PetscCall(KSPRegister(KSPFUSEDCG, KSPCreate_FusedCG));
  PetscCall(KSPRegister(KSPROCG, KSPCreate_ROCG));
  PetscCall(KSPRegister(KSPREFINE, KSPCreate_Refine));
  PetscCall(MatRegister_AIJSingle());
  PetscCall(MatRegister(MATELEMENT, MatCreate_Element));
  PetscCall(MatSolverTypeRegister_Cyclic());
  PetscCall(PCRegister(PCAMGSINGLE, PCCreate_AMGSingle));
  PetscCall(PCRegister(PCGMG, PCCreate_GMG));
  PetscCall(PCRegister(PCPMG, PCCreate_PMG));
  PetscCall(TaoRegister(TAORSNCG, TaoCreate_RSNCG));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc derives this name from the name of the file that -dll_append gives. */
FATHOM_EXTERN PetscErrorCode PetscDLLibraryRegister_fathom(void);

PetscErrorCode PetscDLLibraryRegister_fathom(void)
{
  return FathomRegisterAll();
}
