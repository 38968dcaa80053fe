/*
  Finds the lines of a level. Across thin cells, or along a much larger conductivity, unknowns are coupled so tightly that
  no smoother which moves them one by one can move them together. One that solves for whole lines does.
*/
#include "pc/cycle/cycle.h"
#include "src/fem/dm.h"
#include "src/linalg/build.h"

#include <petsc/private/hashtable.h>

/* The rules by which two unknowns are linked. The first ask that they lie within these shares of the reach of their row. */
static const PetscReal nearness[FATHOM_LINE_RULES - 1] = {0.1, 0.03, 0.01};
/* The last asks for an entry of at least this share of the row's most negative one, and that for this share of the diagonal. */
static const PetscReal strength = 0.5, dominance = 0.3;

typedef struct {
  FathomNeighbours A;
  int              rule;
  PetscReal       *data[3]; /* [column]: the coordinates, or the diagonal */
  PetscReal       *weights; /* of one row's entries */
} Links;

/* Leaves in the columns those that the row is linked to, and counts them. */
static PetscInt FindLinks(const Links *links, PetscInt i)
{
  const PetscInt    length = NeighboursRead(&links->A, i);
  const PetscBool   near   = (PetscBool)(links->rule < FATHOM_LINE_RULES - 1);
  PetscReal *const *data = links->data, *weights = links->weights, largest = 0;
  PetscInt          n = 0;

  for (PetscInt k = 0; k < length; k++) {
    const PetscInt j = links->A.columns[k];

    if (near)
      weights[k] =
        PetscSqr(data[0][i] - data[0][j]) + PetscSqr(data[1][i] - data[1][j]) + PetscSqr(data[2][i] - data[2][j]);
    else weights[k] = -links->A.values[k] / data[0][i] * PetscSqrtReal(PetscAbsReal(data[0][i] / data[0][j]));
    largest = PetscMax(largest, weights[k]);
  }
  for (PetscInt k = 0; k < length; k++) {
    if (near ? weights[k] < PetscSqr(nearness[links->rule]) * largest
             : largest > dominance && weights[k] > strength * largest)
      links->A.columns[n++] = links->A.columns[k];
  }
  return n;
}

static PetscInt Root(PetscInt parents[], PetscInt i)
{
  while (parents[i] != i) i = parents[i] = parents[parents[i]];
  return i;
}

/* The head of a line is its first row in a scrambled order, so that the ranks share the lines that cross them. */
static PetscBool Precedes(PetscInt a, PetscInt b)
{
  const PetscHash_t left = PetscHashInt(a), right = PetscHashInt(b);

  return (PetscBool)(left < right || (left == right && a < b));
}

/* The connected parts of the links, first within each rank and then across them. */
static PetscErrorCode FindHeads(const Links *links, PetscInt heads[])
{
  const FathomNeighbours *A = &links->A;
  PetscInt               *parents;
  PetscBool               changed = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(A->n, &parents));
  for (PetscInt i = 0; i < A->n; i++) parents[i] = i, heads[i] = i < A->m ? A->layout->rstart + i : A->ghosts[i - A->m];
  for (PetscInt i = 0; i < A->m; i++) {
    for (PetscInt k = FindLinks(links, i) - 1; k >= 0; k--) {
      const PetscInt a = Root(parents, i), b = Root(parents, A->columns[k]);

      parents[PetscMax(a, b)] = PetscMin(a, b);
    }
  }
  while (changed) {
    changed = PETSC_FALSE;
    for (PetscInt k = 0; k < A->n + A->m; k++) {
      const PetscInt i = k % A->n, root = Root(parents, i), to = k < A->n ? root : i, from = k < A->n ? i : root;

      if (to < A->m && Precedes(heads[from], heads[to])) heads[to] = heads[from], changed = PETSC_TRUE;
    }
    PetscCall(NeighboursShare(A, MPIU_INT, heads));
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &changed, 1, MPI_C_BOOL, MPI_LOR, A->layout->comm));
  }
  PetscCall(PetscFree(parents));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Describe(const FathomLevel *level, Links *links)
{
  FathomDofPlace    *places = NULL;
  const PetscScalar *diagonal;

  PetscFunctionBegin;
  if (links->rule < FATHOM_LINE_RULES - 1) {
    PetscCall(DMLocateDofs_Internal(level->dm, 0, &places));
    for (PetscInt k = 0; k < 3 * links->A.m; k++) links->data[k % 3][k / 3] = places[k / 3].x[k % 3];
  } else {
    PetscCall(VecGetArrayRead(level->diagonal, &diagonal));
    PetscCall(PetscArraycpy(links->data[0], diagonal, links->A.m));
    PetscCall(VecRestoreArrayRead(level->diagonal, &diagonal));
  }
  for (int d = 0; d < (places ? 3 : 1); d++) PetscCall(NeighboursShare(&links->A, MPIU_REAL, links->data[d]));
  PetscCall(PetscFree(places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* 1 on the lines of which the next level has no unknown, and 0 on the others. */
static PetscErrorCode MarkMissed(const FathomLevel *level, PetscSF toHeads, Vec missed)
{
  PetscScalar *marks, *ofHeads;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(level->n, &ofHeads));
  for (PetscInt i = 0; i < level->n; i++) ofHeads[i] = 1;
  PetscCall(LevelMarkCopies(level, PETSC_FALSE, missed));
  PetscCall(VecGetArray(missed, &marks));
  PetscCall(PetscSFReduceBegin(toHeads, MPIU_REAL, marks, ofHeads, MPIU_MIN));
  PetscCall(PetscSFReduceEnd(toHeads, MPIU_REAL, marks, ofHeads, MPIU_MIN));
  PetscCall(PetscSFBcastBegin(toHeads, MPIU_REAL, ofHeads, marks, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(toHeads, MPIU_REAL, ofHeads, marks, MPI_REPLACE));
  PetscCall(VecRestoreArray(missed, &marks));
  PetscCall(PetscFree(ofHeads));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateInterpolation(PetscLayout rows, PetscSF toHeads, Mat *P)
{
  const PetscInt *lengths;
  PetscInt       *numbers, *starts, *columns, n = 0, first = 0;
  PetscScalar    *ones;

  PetscFunctionBegin;
  PetscCall(PetscMalloc4(rows->n, &numbers, rows->n + 1, &starts, rows->n, &columns, rows->n, &ones));
  PetscCall(PetscSFComputeDegreeBegin(toHeads, &lengths));
  PetscCall(PetscSFComputeDegreeEnd(toHeads, &lengths));
  for (PetscInt i = 0; i < rows->n; i++) n += lengths[i] > 0;
  PetscCallMPI(MPI_Scan(&n, &first, 1, MPIU_INT, MPI_SUM, rows->comm));
  first -= n;
  starts[0] = 0;
  for (PetscInt i = 0; i < rows->n; i++) numbers[i] = lengths[i] ? first++ : -1, starts[i + 1] = i + 1, ones[i] = 1;
  PetscCall(PetscSFBcastBegin(toHeads, MPIU_INT, numbers, columns, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(toHeads, MPIU_INT, numbers, columns, MPI_REPLACE));
  PetscCall(MatCreateFromRows_Internal(rows->comm, rows->n, n, 1, starts, columns, ones, P));
  PetscCall(PetscFree4(numbers, starts, columns, ones));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LevelCreateLines(const FathomCycle *cycle, FathomLevel *level, int rule, Vec missed, Mat *P)
{
  Links       links  = {.rule = rule};
  const char *whyNot = "there is no DM";
  PetscInt   *heads;
  PetscSF     toHeads;

  PetscFunctionBegin;
  PetscCall(LinesDestroy(&level->lines));
  if (level->dm) PetscCall(SpaceIsSupported(level->dm, &whyNot));
  if (whyNot && rule < FATHOM_LINE_RULES - 1) PetscFunctionReturn(PETSC_SUCCESS);
  /* An operator without rows still makes the products. */
  if (!level->aij && !level->hasRows)
    CallOn(PETSC_FALSE,
           MatConvert(level->A, MATAIJ, level->rows ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &level->rows));
  level->hasRows = PETSC_TRUE;
  PetscCall(NeighboursGet(level->aij ? level->aij : level->rows, &links.A));
  PetscCall(PetscMalloc5(links.A.n, &links.data[0], links.A.n, &links.data[1], links.A.n, &links.data[2], links.A.n,
                         &links.weights, links.A.n, &heads));
  PetscCall(Describe(level, &links));
  PetscCall(FindHeads(&links, heads));
  PetscCall(LinesCreate(&links.A, heads, cycle->scale, &level->lines));
  PetscCall(PetscSFCreate(links.A.layout->comm, &toHeads));
  PetscCall(PetscSFSetGraphLayout(toHeads, links.A.layout, links.A.m, NULL, PETSC_OWN_POINTER, heads));
  if (level->lines && missed) PetscCall(MarkMissed(level, toHeads, missed));
  if (level->lines && P) PetscCall(CreateInterpolation(links.A.layout, toHeads, P));
  PetscCall(PetscSFDestroy(&toHeads));
  PetscCall(PetscFree5(links.data[0], links.data[1], links.data[2], links.weights, heads));
  PetscCall(NeighboursRestore(&links.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Algebraic multigrid is misled by the positive entries that thin cells have. What the lines leave is constant along them. */
PetscErrorCode CycleCollapseLines(PC pc)
{
  FathomCycle *cycle  = pc->data;
  FathomLevel *level  = &cycle->levels[cycle->nLevels - 1];
  const char  *whyNot = "there is no DM";
  FathomSpace  space;
  PetscInt     rows = 0, columns = 0;
  PetscBool    algebraic, more;
  Mat          P = NULL;

  PetscFunctionBegin;
  if (!cycle->symmetric || cycle->nLevels == cycle->maxLevels || cycle->steps != PETSC_DECIDE ||
      cycle->smoother != PC_MULTIGRID_CHEBYSHEV)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CoarseIsAlgebraic(pc, &algebraic));
  if (algebraic && level->dm) PetscCall(SpaceIsSupported(level->dm, &whyNot));
  if (whyNot) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpaceGet(level->dm, &space));
  for (int rule = 0; rule < FATHOM_LINE_RULES - 1 && !P && space->element.nComponents == 1; rule++)
    CallOn(level->onHost, LevelCreateLines(cycle, level, level->rule = rule, NULL, &P));
  PetscCall(LinesDestroy(&level->lines));
  if (P) PetscCall(MatGetSize(P, &rows, &columns));
  level->collapsed = (PetscBool)(P && columns <= rows / 2);
  if (level->collapsed) {
    PetscCall(CycleAddLevel(cycle, &P, NULL, &more));
    PetscCall(CycleComputeOperators(cycle));
    cycle->nBuilt      = cycle->nLevels;
    cycle->whyOneLevel = NULL;
  }
  PetscCall(MatDestroy(&P));
  PetscFunctionReturn(PETSC_SUCCESS);
}
