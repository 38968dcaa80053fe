/* The one list of Fathom's types, for programs that link the library and for those that load it. */
#include <fathom.h>
#include "src/sys/memory.h"
#include "src/sys/object.h"

/* Declares the creator of a type that needs real scalars. With a complex PETSc it is one that refuses. */
#if PetscDefined(USE_COMPLEX)
  #define REAL_TYPE(create, Class, name)                                                                               \
    static PetscErrorCode create(Class object)                                                                         \
    {                                                                                                                  \
      SETERRQ(PetscObjectComm((PetscObject)object), PETSC_ERR_SUP, "The %s type %s " FATHOM_NEEDS_REAL, #Class, name); \
    }
REAL_TYPE(MatCreate_AIJSingle, Mat, MATAIJSINGLE)
  #define MatRegister_AIJSingle() MatRegister(MATAIJSINGLE, MatCreate_AIJSingle)
#else
FATHOM_INTERN PetscErrorCode MatRegister_AIJSingle(void);
  #define REAL_TYPE(create, Class, name) FATHOM_INTERN PetscErrorCode create(Class);
#endif

REAL_TYPE(KSPCreate_FusedCG, KSP, KSPFUSEDCG)
REAL_TYPE(KSPCreate_ROCG, KSP, KSPROCG)
REAL_TYPE(KSPCreate_Refine, KSP, KSPREFINE)
REAL_TYPE(MatCreate_Element, Mat, MATELEMENT)
REAL_TYPE(PCCreate_AMGSingle, PC, PCAMGSINGLE)
REAL_TYPE(PCCreate_GMG, PC, PCGMG)
REAL_TYPE(PCCreate_Mixed, PC, PCMIXED)
REAL_TYPE(PCCreate_PMG, PC, PCPMG)
REAL_TYPE(PCCreate_Replicated, PC, PCREPLICATED)
REAL_TYPE(TaoCreate_RSNCG, Tao, TAORSNCG)
FATHOM_INTERN PetscErrorCode MatSolverTypeRegister_Cyclic(void);

static PetscBool     registered = PETSC_FALSE;
static PetscClassId *classes[32];
static size_t        nClasses;

static PetscErrorCode Unregister(void)
{
  PetscFunctionBegin;
  registered = PETSC_FALSE;
  while (nClasses) *classes[--nClasses] = 0;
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
  if (!registered && CheckPETSc()) return PETSC_ERR_LIB; /* before anything touches PETSc's stack */

  PetscFunctionBegin;
  if (registered) PetscFunctionReturn(PETSC_SUCCESS);
  registered = PETSC_TRUE;
  PetscCall(PetscRegisterFinalize(Unregister));
  PetscCall(MemorySetFromOptions());
  PetscCall(KSPRegister(KSPFUSEDCG, KSPCreate_FusedCG));
  PetscCall(KSPRegister(KSPROCG, KSPCreate_ROCG));
  PetscCall(KSPRegister(KSPREFINE, KSPCreate_Refine));
  PetscCall(MatRegister_AIJSingle());
  PetscCall(MatRegister(MATELEMENT, MatCreate_Element));
  PetscCall(MatSolverTypeRegister_Cyclic());
  PetscCall(PCRegister(PCAMGSINGLE, PCCreate_AMGSingle));
  PetscCall(PCRegister(PCGMG, PCCreate_GMG));
  PetscCall(PCRegister(PCMIXED, PCCreate_Mixed));
  PetscCall(PCRegister(PCPMG, PCCreate_PMG));
  PetscCall(PCRegister(PCREPLICATED, PCCreate_Replicated));
  PetscCall(TaoRegister(TAORSNCG, TaoCreate_RSNCG));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ClassRegister(const char name[], PetscClassId *id)
{
  PetscFunctionBegin;
  if (*id) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(nClasses < PETSC_STATIC_ARRAY_LENGTH(classes), PETSC_COMM_SELF, PETSC_ERR_PLIB, "Too many classes");
  PetscCall(FathomRegisterAll());
  PetscCall(PetscClassIdRegister(name, id));
  classes[nClasses++] = id;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc derives this name from the name of the file that -dll_append gives. */
FATHOM_EXTERN PetscErrorCode PetscDLLibraryRegister_fathom(void);

PetscErrorCode PetscDLLibraryRegister_fathom(void)
{
  return FathomRegisterAll();
}
