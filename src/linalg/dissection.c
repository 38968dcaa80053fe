/*
  The neighbours of an unknown on an edge, on a face or in a cell are all neighbours of each vertex there. Eliminating it
  just before the first of those vertices thus adds no fill, and only the vertices need an order. The pattern shows them:
  they are the rows that no other covers.
*/
#include "src/linalg/dissection.h"

/* Shorter rows, as in the plane, and fewer are quickly ordered by minimum degree. */
enum { SHORTEST_ROWS = 40, FEWEST_ROWS = 2000 };

typedef struct {
  PetscInt        n;
  const PetscInt *starts, *columns;
  PetscInt       *byLength; /* the rows, from the longest */
  PetscInt        nVertices, *vertices;
  PetscBT         covers; /* for each entry in the row of a vertex: that covers the row of its column */
} Graph;

static PetscErrorCode FindVertices(Graph *g)
{
  PetscInt *marks;
  PetscBT   covered;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(g->n, &marks));
  PetscCall(PetscBTCreate(g->n, &covered));
  for (PetscInt i = 0; i < g->n; i++) g->byLength[i] = i, marks[i] = g->starts[i] - g->starts[i + 1];
  PetscCall(PetscIntSortSemiOrderedWithArray(g->n, marks, g->byLength));
  for (PetscInt i = 0; i < g->n; i++) marks[i] = -1;
  for (PetscInt at = 0; at < g->n; at++) {
    const PetscInt vertex = g->byLength[at], first = g->starts[vertex], end = g->starts[vertex + 1];

    if (PetscBTLookup(covered, vertex)) continue;
    g->vertices[g->nVertices++] = vertex;
    for (PetscInt k = first; k < end; k++) marks[g->columns[k]] = vertex;
    for (PetscInt k = first; k < end; k++) {
      const PetscInt row = g->columns[k];
      PetscInt       l   = g->starts[row];

      while (l < g->starts[row + 1] && marks[g->columns[l]] == vertex) l++;
      if (l < g->starts[row + 1]) continue;
      PetscCall(PetscBTSet(g->covers, k));
      PetscCall(PetscBTSet(covered, row));
    }
  }
  PetscCall(PetscSortInt(g->nVertices, g->vertices));
  PetscCall(PetscBTDestroy(&covered));
  PetscCall(PetscFree(marks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each vertex follows those rows that it is the first to cover. */
static PetscErrorCode Extend(const Graph *g, const PetscInt ranked[], IS *order)
{
  PetscInt *rows, n = 0;
  PetscBT   placed;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(g->n, &rows));
  PetscCall(PetscBTCreate(g->n, &placed));
  for (PetscInt at = 0; at < g->nVertices; at++) PetscCall(PetscBTSet(placed, g->vertices[at]));
  for (PetscInt at = 0; at < g->nVertices; at++) {
    const PetscInt vertex = g->vertices[ranked[at]];

    for (PetscInt k = g->starts[vertex]; k < g->starts[vertex + 1]; k++) {
      if (PetscBTLookup(g->covers, k) && !PetscBTLookupSet(placed, g->columns[k])) rows[n++] = g->columns[k];
    }
    rows[n++] = vertex;
  }
  PetscCall(PetscBTDestroy(&placed));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, n, rows, PETSC_OWN_POINTER, order));
  PetscCall(ISSetPermutation(*order));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Dissect(Mat A, const Graph *g, IS *order)
{
  const PetscInt *ranked;
  IS              vertices, rows, columns;
  Mat             part;

  PetscFunctionBegin;
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, g->nVertices, g->vertices, PETSC_USE_POINTER, &vertices));
  PetscCall(MatCreateSubMatrix(A, vertices, vertices, MAT_INITIAL_MATRIX, &part));
  PetscCall(MatGetOrdering(part, MATORDERINGMETISND, &rows, &columns));
  PetscCall(ISGetIndices(rows, &ranked));
  PetscCall(Extend(g, ranked, order));
  PetscCall(ISRestoreIndices(rows, &ranked));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscCall(ISDestroy(&vertices));
  PetscCall(MatDestroy(&part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatDissect_Internal(Mat A, IS *order)
{
  Graph     g = {0};
  PetscInt  n;
  PetscBool done;

  PetscFunctionBegin;
  *order = NULL;
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &g.n, &g.starts, &g.columns, &done));
  if (PetscDefined(HAVE_METIS) && g.n >= FEWEST_ROWS && g.starts[g.n] / g.n >= SHORTEST_ROWS) {
    PetscCall(PetscMalloc2(g.n, &g.byLength, g.n, &g.vertices));
    PetscCall(PetscBTCreate(g.starts[g.n], &g.covers));
    PetscCall(FindVertices(&g));
    if (g.nVertices <= g.n / 4) PetscCall(Dissect(A, &g, order));
    PetscCall(PetscBTDestroy(&g.covers));
    PetscCall(PetscFree2(g.byLength, g.vertices));
  }
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &n, &g.starts, &g.columns, &done));
  PetscFunctionReturn(PETSC_SUCCESS);
}
