/* MATSOLVERCYCLIC: the settings and the results of a factor. */
#include "mat/cyclic/cyclic.h"

/* As PETSc's do, a setter passes over a factor of another type, and a getter refuses it. */
#define BeginSetter(F, f)                                                                                              \
  do {                                                                                                                 \
    PetscValidHeaderSpecific(F, MAT_CLASSID, 1);                                                                       \
    (f) = MatCyclicGetData_Internal(F);                                                                                \
    if (!(f)) PetscFunctionReturn(PETSC_SUCCESS);                                                                      \
    (f)->changed = PETSC_TRUE;                                                                                         \
  } while (0)

#define BeginGetter(F, f)                                                                                              \
  do {                                                                                                                 \
    PetscValidHeaderSpecific(F, MAT_CLASSID, 1);                                                                       \
    (f) = MatCyclicGetData_Internal(F);                                                                                \
    PetscCheck(f, PetscObjectComm((PetscObject)(F)), PETSC_ERR_ARG_WRONG, "The matrix is not a cyclic factor");        \
  } while (0)

/*@
  MatCyclicSetBackend - Chooses the library that computes, from the next factorization on

  Logically Collective

  Input Parameters:
+ F       - the factor
- backend - the library; by default cuSOLVERMg for a `MATDENSECUDA`, else ScaLAPACK

  Options Database Key:
. -mat_cyclic_backend (scalapack|cusolvermg) - the library

  Level: intermediate

  Note:
  Either takes a matrix on the host or on a device.

.seealso: `MATSOLVERCYCLIC`, `MatCyclicGetBackend()`
@*/
PetscErrorCode MatCyclicSetBackend(Mat F, MatCyclicBackend backend)
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginSetter(F, f);
  PetscValidLogicalCollectiveEnum(F, backend, 2);
  PetscCheck(backend == MAT_CYCLIC_SCALAPACK || backend == MAT_CYCLIC_CUSOLVERMG, PetscObjectComm((PetscObject)F),
             PETSC_ERR_ARG_OUTOFRANGE, "There is no back end %d", (int)backend);
  f->settings.backend = backend;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicGetBackend - Gets what `MatCyclicSetBackend()` sets

  Not Collective

  Input Parameter:
. F - the factor

  Output Parameter:
. backend - the setting

  Level: intermediate

.seealso: `MATSOLVERCYCLIC`, `MatCyclicSetBackend()`
@*/
PetscErrorCode MatCyclicGetBackend(Mat F, MatCyclicBackend *backend)
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginGetter(F, f);
  PetscAssertPointer(backend, 2);
  *backend = f->settings.backend;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicSetTile - Sets how many neighbouring columns go to one rank or device, from the next factorization on

  Logically Collective

  Input Parameters:
+ F    - the factor
- tile - the number, or `PETSC_DECIDE` for 128 with ScaLAPACK and 256 with cuSOLVERMg

  Options Database Key:
. -mat_cyclic_tile columns - the number

  Level: intermediate

  Note:
  It is lowered to an equal share of the columns. The eigensolver of cuSOLVERMg takes at most 1024.

.seealso: `MATSOLVERCYCLIC`, `MatCyclicGetTile()`
@*/
PetscErrorCode MatCyclicSetTile(Mat F, PetscInt tile)
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginSetter(F, f);
  PetscValidLogicalCollectiveInt(F, tile, 2);
  PetscCheck(tile > 0 || tile == PETSC_DECIDE, PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_OUTOFRANGE,
             "A tile needs at least one column, not %" PetscInt_FMT, tile);
  f->settings.tile = tile;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicGetTile - Gets what `MatCyclicSetTile()` sets

  Not Collective

  Input Parameter:
. F - the factor

  Output Parameter:
. tile - the setting

  Level: intermediate

.seealso: `MATSOLVERCYCLIC`, `MatCyclicSetTile()`
@*/
PetscErrorCode MatCyclicGetTile(Mat F, PetscInt *tile)
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginGetter(F, f);
  PetscAssertPointer(tile, 2);
  *tile = f->settings.tile;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicSetPrecision - Sets the precision of the factor, from the next factorization on

  Logically Collective

  Input Parameters:
+ F         - the factor
- precision - the precision, by default double

  Options Database Key:
. -mat_cyclic_precision (double|single) - the precision

  Level: intermediate

  Notes:
  Solves with a factor in single precision are refined to a backward error of double precision. They multiply by the
  matrix, which must be whole and stay as it is. The log-determinant has single precision only.

  If a pivot is lost or refinement stalls, the matrix is factored again in double precision.

.seealso: `MATSOLVERCYCLIC`, `MatCyclicGetPrecision()`
@*/
PetscErrorCode MatCyclicSetPrecision(Mat F, FathomPrecision precision)
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginSetter(F, f);
  PetscValidLogicalCollectiveEnum(F, precision, 2);
  PetscCheck(precision == FATHOM_PRECISION_DOUBLE || precision == FATHOM_PRECISION_SINGLE,
             PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_OUTOFRANGE, "There is no precision %d", (int)precision);
  f->settings.precision = precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicGetPrecision - Gets what `MatCyclicSetPrecision()` sets

  Not Collective

  Input Parameter:
. F - the factor

  Output Parameter:
. precision - the setting

  Level: intermediate

.seealso: `MATSOLVERCYCLIC`, `MatCyclicSetPrecision()`
@*/
PetscErrorCode MatCyclicGetPrecision(Mat F, FathomPrecision *precision)
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginGetter(F, f);
  PetscAssertPointer(precision, 2);
  *precision = f->settings.precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicSetResultPrecision - Sets the precision in which the inverse and the eigenpairs are computed

  Logically Collective

  Input Parameters:
+ F         - the factor that lends its settings to `MatCyclicInvert()` and `MatCyclicEigensolve()`
- precision - the precision, by default double

  Options Database Key:
. -mat_cyclic_result_precision (double|single) - the precision

  Level: intermediate

  Note:
  Single precision halves the memory. Unlike a solve, these results are not refined, so they have its errors. An
  inverse that would keep fewer than two digits is computed in double precision.

.seealso: `MATSOLVERCYCLIC`, `MatCyclicGetResultPrecision()`, `MatCyclicSetPrecision()`
@*/
PetscErrorCode MatCyclicSetResultPrecision(Mat F, FathomPrecision precision)
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginSetter(F, f);
  PetscValidLogicalCollectiveEnum(F, precision, 2);
  PetscCheck(precision == FATHOM_PRECISION_DOUBLE || precision == FATHOM_PRECISION_SINGLE,
             PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_OUTOFRANGE, "There is no precision %d", (int)precision);
  f->settings.resultPrecision = precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicGetResultPrecision - Gets what `MatCyclicSetResultPrecision()` sets

  Not Collective

  Input Parameter:
. F - the factor

  Output Parameter:
. precision - the setting

  Level: intermediate

.seealso: `MATSOLVERCYCLIC`, `MatCyclicSetResultPrecision()`
@*/
PetscErrorCode MatCyclicGetResultPrecision(Mat F, FathomPrecision *precision)
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginGetter(F, f);
  PetscAssertPointer(precision, 2);
  *precision = f->settings.resultPrecision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicSetDevices - Chooses the GPUs of cuSOLVERMg, from the next factorization on

  Logically Collective

  Input Parameters:
+ F       - the factor
. n       - their number, at most 16; or 0 for the default
- devices - their CUDA numbers on rank 0, all different

  Options Database Key:
. -mat_cyclic_devices a,b,... - the numbers

  Level: intermediate

  Note:
  One rank drives all of them, by default all that it sees. Several ranks need one each, and by default rank r has
  device r.

.seealso: `MATSOLVERCYCLIC`, `MatCyclicGetDevices()`, `MatCyclicSetBackend()`
@*/
PetscErrorCode MatCyclicSetDevices(Mat F, PetscInt n, const PetscInt devices[])
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginSetter(F, f);
  PetscValidLogicalCollectiveInt(F, n, 2);
  PetscCheck(n >= 0 && n <= CYCLIC_MAX_DEVICES, PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_OUTOFRANGE,
             "cuSOLVERMg takes at most %d devices", CYCLIC_MAX_DEVICES);
  for (PetscInt i = 0; i < n; i++) {
    PetscCheck(devices[i] >= 0, PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_OUTOFRANGE,
               "There is no device %" PetscInt_FMT, devices[i]);
    for (PetscInt j = 0; j < i; j++)
      PetscCheck(devices[j] != devices[i], PetscObjectComm((PetscObject)F), PETSC_ERR_ARG_WRONG,
                 "Device %" PetscInt_FMT " is named twice", devices[i]);
  }
  PetscCall(PetscArraymove(f->settings.devices, devices, n));
  f->settings.nDevices = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicGetDevices - Gets what `MatCyclicSetDevices()` sets

  Not Collective

  Input Parameter:
. F - the factor

  Output Parameters:
+ n       - the number of GPUs, or 0 for the default; or pass `NULL`
- devices - their numbers, which the factor owns; or pass `NULL`

  Level: intermediate

.seealso: `MATSOLVERCYCLIC`, `MatCyclicSetDevices()`
@*/
PetscErrorCode MatCyclicGetDevices(Mat F, PetscInt *n, const PetscInt *devices[])
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginGetter(F, f);
  if (n) *n = f->settings.nDevices;
  if (devices) *devices = f->settings.devices;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicGetLogDeterminant - Gets the natural logarithm of the determinant of the matrix that was factored

  Not Collective

  Input Parameter:
. F - the factor, from a factorization that succeeded

  Output Parameter:
. value - the logarithm, as accurate as the factor

  Level: intermediate

.seealso: `MATSOLVERCYCLIC`, `PCFactorGetMatrix()`, `MatCyclicSetPrecision()`
@*/
PetscErrorCode MatCyclicGetLogDeterminant(Mat F, PetscReal *value)
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginGetter(F, f);
  PetscAssertPointer(value, 2);
  PetscCall(MatCyclicCheckFactored_Internal(F));
  *value = f->logDeterminant;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatCyclicGetRefinement - Gets the precision that a factor has now, and the work of its last solve

  Not Collective

  Input Parameter:
. F - the factor

  Output Parameters:
+ precision - double also if single was asked for and proved too low; or pass `NULL`
- nSteps    - the most corrections that a right-hand side needed, or pass `NULL`

  Level: advanced

.seealso: `MATSOLVERCYCLIC`, `MatCyclicSetPrecision()`
@*/
PetscErrorCode MatCyclicGetRefinement(Mat F, FathomPrecision *precision, PetscInt *nSteps)
{
  Mat_Cyclic *f;

  PetscFunctionBegin;
  BeginGetter(F, f);
  if (precision) *precision = f->L.precision;
  if (nSteps) *nSteps = f->nSteps;
  PetscFunctionReturn(PETSC_SUCCESS);
}
