/* Writes fields for ParaView. */
#include "src/io/vtu.h"
#include "src/fem/place.h"
#include "src/io/guard.h"
#include "src/fem/dm.h"
#include "src/fem/numbering.h"
#include <fathom/field.h>

/* The bytes that do not yet fill a group of three. */
typedef struct {
  unsigned char held[3];
  size_t        nHeld;
} Base64;

static inline void EncodeGroup(const unsigned char bytes[3], char text[4])
{
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const uint32_t    word     = (uint32_t)bytes[0] << 16 | (uint32_t)bytes[1] << 8 | bytes[2];

  for (int k = 0; k < 4; k++) text[k] = digits[word >> (18 - 6 * k) & 63];
}

static void Encode(FathomFile *file, const void *items, size_t n, void *ctx)
{
  const unsigned char *bytes = items;
  Base64              *state = ctx;
  char                 text[1 << 16];

  while (n) {
    size_t length = 0;

    if (state->nHeld || n < 3) {
      state->held[state->nHeld++] = *bytes++;
      n--;
      if (state->nHeld < 3) continue;
      EncodeGroup(state->held, text);
      state->nHeld = 0;
      length       = 4;
    }
    for (; n >= 3 && length < sizeof(text); n -= 3, bytes += 3, length += 4) EncodeGroup(bytes, text + length);
    FileWrite(file, text, length);
  }
}

static void EncodeRest(FathomFile *file, Base64 *state)
{
  char text[4];

  if (!state->nHeld) return;
  for (size_t k = state->nHeld; k < 3; k++) state->held[k] = 0;
  EncodeGroup(state->held, text);
  for (size_t k = state->nHeld; k < 3; k++) text[k + 1] = '=';
  FileWrite(file, text, 4);
}

static PetscErrorCode WriteArray(FathomFile *file, const char type[], const char name[], PetscInt nComponents,
                                 const void *items, size_t bytes)
{
  Base64     state = {{0}, 0};
  PetscInt64 total = (PetscInt64)bytes;

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &total, 1, MPIU_INT64, MPI_SUM, file->comm));
  FilePrintf(file, "<DataArray type=\"%s\" Name=", type);
  FilePrintQuoted(file, FATHOM_QUOTE_XML, name);
  if (nComponents > 1) FilePrintf(file, " NumberOfComponents=\"%" PetscInt_FMT "\"", nComponents);
  FilePrintf(file, " format=\"binary\">\n");
  Encode(file, &total, sizeof(total), &state);
  PetscCall(FileFunnel(file, items, bytes, 1, Encode, &state));
  EncodeRest(file, &state);
  FilePrintf(file, "\n</DataArray>\n");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Overwrites the indices with their 32-bit form, if the bound that holds on all ranks allows it. */
static PetscErrorCode WriteIndices(FathomFile *file, const char name[], size_t n, PetscInt64 indices[],
                                   PetscInt64 bound)
{
  if (bound > INT32_MAX) return WriteArray(file, "Int64", name, 1, indices, n * sizeof(PetscInt64));
  for (size_t i = 0; i < n; i++)
    memcpy((char *)indices + i * sizeof(int32_t), &(int32_t){(int32_t)indices[i]}, sizeof(int32_t));
  return WriteArray(file, "Int32", name, 1, indices, n * sizeof(int32_t));
}

PetscErrorCode VTUOpen(MPI_Comm comm, const char path[], FathomLattice *lattice, const char vectors[], FathomFile *file)
{
  const size_t     nCells = (size_t)lattice->nCells, nPlaces = nCells * lattice->nPerCell;
  const PetscInt64 counts[2] = {lattice->nPoints, lattice->nCells};
  PetscInt64       ends[2], totals[2], *offsets;
  uint8_t         *types;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Scan(counts, ends, 2, MPIU_INT64, MPI_SUM, comm));
  PetscCallMPI(MPIU_Allreduce(counts, totals, 2, MPIU_INT64, MPI_SUM, comm));
  PetscCall(FileCheckOwn(comm, path, FATHOM_VTU_SIGNATURE));
  PetscCall(FileOpen(comm, path, file));
  FilePrintf(file,
             "<?xml version=\"1.0\"?>\n<VTKFile type=\"UnstructuredGrid\" version=\"1.0\" byte_order=\"%s\" "
             "header_type=\"UInt64\">\n<UnstructuredGrid>\n<Piece NumberOfPoints=\"%" PetscInt64_FMT
             "\" NumberOfCells=\"%" PetscInt64_FMT "\">\n<Points>\n",
             PetscBinaryBigEndian() ? "BigEndian" : "LittleEndian", totals[0], totals[1]);
  PetscCall(WriteArray(file, "Float64", "Points", 3, lattice->x, 3 * sizeof(PetscReal) * lattice->nPoints));
  FilePrintf(file, "</Points>\n<Cells>\n");
  for (size_t i = 0; i < nPlaces; i++) lattice->connectivity[i] += ends[0] - counts[0];
  PetscCall(WriteIndices(file, "connectivity", nPlaces, lattice->connectivity, totals[0]));
  PetscCall(PetscMalloc2(nCells, &offsets, nCells, &types));
  for (PetscInt c = 0; c < lattice->nCells; c++) {
    offsets[c] = (ends[1] - counts[1] + c + 1) * lattice->nPerCell;
    types[c]   = lattice->vtkType;
  }
  PetscCall(WriteIndices(file, "offsets", nCells, offsets, totals[1] * lattice->nPerCell));
  PetscCall(WriteArray(file, "UInt8", "types", 1, types, nCells));
  PetscCall(PetscFree2(offsets, types));
  FilePrintf(file, "</Cells>\n<PointData%s", vectors ? " Vectors=" : "");
  if (vectors) FilePrintQuoted(file, FATHOM_QUOTE_XML, vectors);
  FilePrintf(file, ">\n");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode VTUWriteField(FathomFile *file, const char name[], PetscInt nPoints, PetscInt nComponents,
                             const PetscReal values[])
{
  return WriteArray(file, "Float64", name, nComponents, values, sizeof(PetscReal) * nPoints * nComponents);
}

PetscErrorCode VTUClose(FathomFile *file)
{
  FilePrintf(file, "</PointData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n");
  return FileClose(file);
}

/* All dofs of the owned cells, in the numbering of the space. */
static PetscErrorCode CollectDofs(FathomSpace space, PetscSF ghosts, Vec v, const PetscReal fixed[], PetscReal dofs[])
{
  const PetscInt     nFree = space->nOwned + space->nGhosts;
  const PetscScalar *array;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(v, &array));
  PetscCall(PetscArraycpy(dofs, array, space->nOwned));
  PetscCall(PetscSFBcastBegin(ghosts, MPIU_SCALAR, array, dofs + space->nOwned, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(ghosts, MPIU_SCALAR, array, dofs + space->nOwned, MPI_REPLACE));
  PetscCall(VecRestoreArrayRead(v, &array));
  if (fixed) PetscCall(PetscArraycpy(dofs + nFree, fixed, space->nConstrained));
  for (PetscInt i = 0; i < space->nConstrained && space->tieOf; i++) {
    PetscInt  leaders[3];
    PetscReal weights[3], sum = 0;

    for (int k = SpaceUntie(space, nFree + i, leaders, weights) - 1; k >= 0; k--) sum += weights[k] * dofs[leaders[k]];
    dofs[nFree + i] = sum;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Evaluate(FathomSpace space, const FathomLattice *lattice, const PetscReal table[], const PetscReal dofs[],
                     PetscInt width, PetscReal values[])
{
  const PetscInt nNodes = space->element.nNodes;

  for (PetscInt point = 0; point < lattice->nPoints; point++) {
    const PetscInt   cell  = (PetscInt)(lattice->sources[point] / lattice->nPlaces);
    const PetscReal *basis = &table[lattice->sources[point] % lattice->nPlaces * nNodes];

    for (PetscInt c = 0; c < width; c++, values++) {
      *values = 0;
      for (PetscInt node = 0; node < nNodes && c < space->element.nComponents; node++) {
        if (basis[node] != 0) *values += basis[node] * dofs[SpaceDof(space, cell, c, node)];
      }
    }
  }
}

static PetscErrorCode CheckFields(FathomSpace space, PetscInt n, const char *const names[], const Vec fields[])
{
  const char *fault = NULL;
  PetscInt    size;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < n; i++) {
    PetscCall(VecGetLocalSize(fields[i], &size));
    if (size != space->nOwned) fault = "Each field must be a global vector of the DM";
    if (!names[i] || !names[i][0]) fault = "Each field needs a name";
  }
  PetscCall(CheckAllRanks(space->comm, PETSC_ERR_ARG_WRONG, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsVector(FathomSpace field)
{
  return (PetscBool)(field->element.dim > 1 && field->element.nComponents == field->element.dim);
}

/* One of several fields adds its own name, in a text for PetscFree(). */
static PetscErrorCode NameField(DM dm, FathomSpace field, const char stem[], char *name[])
{
  const char *own = "";

  PetscFunctionBegin;
  if (field->nFields > 1) PetscCall(DMGetFieldName_Internal(dm, field->field, &own));
  const size_t length = strlen(stem) + strlen(own) + 2;

  PetscCall(PetscMalloc1(length, name));
  PetscCall(PetscSNPrintf(*name, length, "%s%s%s", stem, own[0] ? "_" : "", own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldsOpen(DM dm, const char path[], const char first[], FathomFieldsFile *out)
{
  FathomSpace space;
  char       *vectors = NULL;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  *out = (FathomFieldsFile){.dm = dm, .space = space};
  PetscCall(LatticeSetUp(dm, &out->lattice));
  if (first && IsVector(space)) PetscCall(NameField(dm, space, first, &vectors));
  PetscCall(VTUOpen(space->comm, path, &out->lattice, vectors, &out->file));
  PetscCall(PetscFree(vectors));
  PetscCall(LatticeForgetCells(&out->lattice));
  PetscCall(PetscSFCreate(space->comm, &out->ghosts));
  PetscCall(PetscSFSetGraphLayout(out->ghosts, space->layout, space->nGhosts, NULL, PETSC_COPY_VALUES, space->ghosts));
  PetscCall(PetscCalloc1(space->nOwned + space->nGhosts + space->nConstrained + 1, &out->dofs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldsWrite(FathomFieldsFile *out, const char name[], Vec field, const PetscReal fixed[])
{
  PetscFunctionBegin;
  PetscCall(CollectDofs(out->space, out->ghosts, field, fixed, out->dofs));
  for (PetscInt f = 0; f < out->space->nFields; f++) {
    const FathomSpace space = out->space->fields[f];
    const PetscInt    width = IsVector(space) ? 3 : space->element.nComponents;
    PetscReal        *table, *values;
    char             *whole;

    PetscCall(LatticeTabulate(&out->lattice, &space->element, &table));
    PetscCall(PetscMalloc1((size_t)out->lattice.nPoints * width, &values));
    Evaluate(space, &out->lattice, table, out->dofs, width, values);
    if (IsVector(space)) PetscCall(MeshEmbed(out->dm, PETSC_FALSE, out->lattice.nPoints, values));
    PetscCall(NameField(out->dm, space, name, &whole));
    PetscCall(VTUWriteField(&out->file, whole, out->lattice.nPoints, width, values));
    PetscCall(PetscFree(whole));
    PetscCall(PetscFree(values));
    PetscCall(PetscFree(table));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldsClose(FathomFieldsFile *out)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(out->dofs));
  PetscCall(PetscSFDestroy(&out->ghosts));

  PetscCall(LatticeReset(&out->lattice));
  PetscCall(VTUClose(&out->file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteFields(DM dm, const char path[], PetscInt n, const char *const names[], const Vec fields[],
                                  const PetscReal fixed[])
{
  FathomFieldsFile out;

  PetscFunctionBegin;
  PetscCall(FieldsOpen(dm, path, n ? names[0] : NULL, &out));
  for (PetscInt i = 0; i < n; i++) PetscCall(FieldsWrite(&out, names[i], fields[i], fixed));
  PetscCall(FieldsClose(&out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomFieldWriteVTU - Writes fields of one space to a file for ParaView

  Collective

  Input Parameters:
+ dm       - a `DMPLEX` with one Lagrange field
. path     - the file, whose name should end in .vtu; one of Fathom's is replaced once the new one is complete, and any other is an error
. n        - the number of fields
. names    - their names
. fields   - global vectors of `dm`
- boundary - a local vector of `dm` that holds the values of the constrained dofs, or `NULL` if they are zero

  Level: beginner

  Notes:
  The cells have the degree of the field or of the coordinates, whichever is higher, so the file holds the very
  polynomials of both.

  A field with two components on a 2D mesh is written as a vector in space, whose component across the plane is zero.

.seealso: `FathomFieldSave()`, `FathomFormGetBoundaryValues()`, `FathomStudySetPath()`
@*/
PetscErrorCode FathomFieldWriteVTU(DM dm, const char path[], PetscInt n, const char *const names[], const Vec fields[],
                                   Vec boundary)
{
  FathomSpace space;
  PetscReal  *fixed;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(dm, DM_CLASSID, 1);
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCall(CheckFields(space, n, names, fields));
  PetscCall(DMGetConstrained_Internal(dm, boundary, &fixed));
  CallThenRelease(WriteFields(dm, path, n, names, fields, fixed), PetscFree(fixed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
