/*
  A Krylov method may well converge on a singular problem, to a state with an arbitrary constant or rigid motion in it.
  Each part of the mesh has only a few such modes. Their Gram matrix at the fixed dofs shows whether the Dirichlet
  conditions hold them all; only if not does the Jacobian have a say.
*/
#include "mat/form/held.h"
#include "mat/form/form.h"
#include "src/fem/parts.h"
#include "src/fem/place.h"
#include <petscblaslapack.h>

/* For a mode of size 1 */
#define SLIP   1e-8                          /* if it is smaller at the fixed dofs, they do not hold it */
#define DEFECT (500 * PETSC_MACHINE_EPSILON) /* if its force is smaller against the diagonal, no term does */

/* A place is (cell * components + component) * nodes + node. */
typedef struct {
  DM          dm;
  FathomSpace space;
  size_t      nPlaces;
  PetscInt    nModes; /* the constant of each component, then any rotations */
  PetscReal  *modes;  /* room for their values at one dof */

  FathomCellShapes shapes;
  PetscReal       *basis; /* of the coordinates, [node of the state][node] */
  PetscReal       *boxes; /* [part][the lower corner, and minus the upper][3] */

  PetscInt   nParts, *parts; /* [cell] */
  PetscBT    fixed;          /* [dof] */
  PetscReal *gram;           /* [part][mode][mode]: this rank's share */
  PetscReal *vectors;        /* [part][eigenvector of the whole][mode] */
  size_t    *places;         /* [owned dof]: one of its places, or SIZE_MAX in another field */
  PetscReal *forces;         /* [owned dof][mode], over the diagonal */
} Survey;

static PetscInt Dof(const Survey *survey, size_t place)
{
  const size_t n = survey->space->element.nNodes, nc = survey->space->element.nComponents;

  return SpaceDof(survey->space, (PetscInt)(place / n / nc), (PetscInt)(place / n % nc), (PetscInt)(place % n));
}

static PetscInt Part(const Survey *survey, size_t place)
{
  return survey->parts[place / survey->space->element.nNodes / survey->space->element.nComponents];
}

static PetscReal Size(const Survey *survey, PetscInt part)
{
  const PetscReal *box  = &survey->boxes[6 * (size_t)part];
  PetscReal        size = 0;

  for (PetscInt d = 0; d < survey->space->element.dim; d++) size = PetscMax(size, -box[3 + d] - box[d]);
  return size;
}

/* The rotations are about the part's lower corner: around z, and in 3D around x and y too. */
static const PetscReal *EvaluateModes(const Survey *survey, size_t place)
{
  const FathomElement *element = &survey->space->element;
  const PetscInt       dim = element->dim, nc = element->nComponents, n = survey->shapes.element.nNodes;
  const PetscInt       c = (PetscInt)(place / element->nNodes % nc), part = Part(survey, place);

  for (PetscInt j = 0; j < survey->nModes; j++) survey->modes[j] = j == c;
  for (PetscInt j = nc; j < survey->nModes; j++) {
    const PetscInt   axis = (j - nc + 2) % 3, arm = 3 - axis - c;
    const PetscReal *x     = CellShapesNodes(&survey->shapes, (PetscInt)(place / element->nNodes / nc));
    const PetscReal *basis = &survey->basis[place % element->nNodes * n];

    if (c == axis) continue;
    /* Differences come first, which keeps the digits of a mesh that lies far from the origin. */
    for (PetscInt i = 0; i < n; i++)
      survey->modes[j] += basis[i] * (x[i * dim + arm] - survey->boxes[6 * (size_t)part + arm]);
    survey->modes[j] *= ((axis + 1) % 3 == c ? -1 : 1) / Size(survey, part);
  }
  return survey->modes;
}

/* How far the modes move a fixed dof, or a tied one away from those that it follows. */
static const PetscReal *EvaluateSlips(const Survey *survey, size_t place)
{
  const FathomSpace space = survey->space;
  const PetscInt    fixed = Dof(survey, place) - space->nOwned - space->nGhosts, n = space->element.nNodes,
                 nc = space->element.nComponents;
  PetscReal slips[6];

  if (!space->tieOf || fixed < 0 || space->tieOf[fixed] < 0) return EvaluateModes(survey, place);
  const PetscInt own = (PetscInt)(place / n % nc);

  for (PetscInt c = 0; c < nc; c++) {
    const PetscReal *modes = EvaluateModes(survey, place - (size_t)own * n + (size_t)c * n),
                    weight = c == own ? 1 : -space->ties[space->tieOf[fixed]].weights[own][c];

    for (PetscInt j = 0; j < survey->nModes; j++) slips[j] = (c ? slips[j] : 0) + weight * modes[j];
  }
  return memcpy(survey->modes, slips, survey->nModes * sizeof(PetscReal));
}

/* Reading the coordinates is slow, so it waits until a rotation or a message needs them. */
static PetscErrorCode BoundParts(Survey *survey)
{
  const FathomElement *element = &survey->space->element;
  const PetscInt       dim     = element->dim;
  PetscInt             n;

  PetscFunctionBegin;
  if (survey->boxes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CellShapesSetUp(survey->dm, &survey->shapes));
  n = survey->shapes.element.nNodes;
  PetscCall(PetscMalloc2(6 * survey->nParts, &survey->boxes, element->nNodes * n, &survey->basis));
  for (PetscInt i = 0; i < element->nNodes; i++)
    ElementTabulate(&survey->shapes.element, &element->nodes[i * dim], &survey->basis[i * n], NULL);
  for (PetscInt i = 0; i < 6 * survey->nParts; i++) survey->boxes[i] = PETSC_MAX_REAL;
  for (PetscInt cell = 0; cell < survey->shapes.nCells; cell++) {
    PetscReal *box = &survey->boxes[6 * (size_t)survey->parts[cell]];

    for (PetscInt i = 0; i < n * dim; i++) {
      const PetscReal x = CellShapesNodes(&survey->shapes, cell)[i];

      box[i % dim]     = PetscMin(box[i % dim], x);
      box[3 + i % dim] = PetscMin(box[3 + i % dim], -x);
    }
  }
  PetscCallMPI(
    MPIU_Allreduce(MPI_IN_PLACE, survey->boxes, 6 * survey->nParts, MPIU_REAL, MPIU_MIN, survey->space->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A motion of one part that leaves the dofs it shares with others at rest is a motion of the whole. */
static PetscErrorCode FixJoints(Survey *survey)
{
  const FathomSpace space = survey->space;
  const PetscInt    n     = space->nOwned + space->nGhosts;
  PetscInt         *ranges[2]; /* the least of a dof's parts, and of their negatives */
  PetscSF           sf;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(n + 1, &ranges[0], n + 1, &ranges[1]));
  PetscCall(PetscSFCreate(space->comm, &sf));
  PetscCall(PetscSFSetGraphLayout(sf, space->layout, space->nGhosts, NULL, PETSC_COPY_VALUES, space->ghosts));
  for (int k = 0; k < 2; k++) {
    PetscInt *least = ranges[k];

    for (PetscInt i = 0; i < n; i++) least[i] = survey->nParts;
    for (size_t place = 0; place < survey->nPlaces; place++) {
      const PetscInt dof = Dof(survey, place), part = (k ? -1 : 1) * Part(survey, place);

      if (dof < n) least[dof] = PetscMin(least[dof], part);
    }
    PetscCall(PetscSFReduceBegin(sf, MPIU_INT, least + space->nOwned, least, MPI_MIN));
    PetscCall(PetscSFReduceEnd(sf, MPIU_INT, least + space->nOwned, least, MPI_MIN));
    PetscCall(PetscSFBcastBegin(sf, MPIU_INT, least, least + space->nOwned, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(sf, MPIU_INT, least, least + space->nOwned, MPI_REPLACE));
  }
  for (PetscInt i = 0; i < n; i++) {
    if (ranges[0][i] != -ranges[1][i]) PetscCall(PetscBTSet(survey->fixed, i));
  }
  PetscCall(PetscSFDestroy(&sf));
  PetscCall(PetscFree2(ranges[0], ranges[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddToGram(const Survey *survey, PetscInt part, const PetscReal row[])
{
  const PetscInt k = survey->nModes;

  for (PetscInt i = 0; i < k * k; i++) survey->gram[(size_t)part * k * k + i] += row[i / k] * row[i % k];
}

/* Finds the eigenvectors of the Gram matrices, and whether each is regular beyond doubt. */
static PetscErrorCode Diagonalize(Survey *survey, PetscBool *regular)
{
  PetscBLASInt k, length, info;
  PetscReal   *values, *work;

  PetscFunctionBegin;
  PetscCall(PetscBLASIntCast(survey->nModes, &k));
  length = 3 * k;
  PetscCall(PetscMalloc2(k, &values, length, &work));
  PetscCallMPI(
    MPIU_Allreduce(survey->gram, survey->vectors, survey->nParts * k * k, MPIU_REAL, MPIU_SUM, survey->space->comm));
  *regular = PETSC_TRUE;
  for (size_t part = 0; part < (size_t)survey->nParts; part++) {
    PetscCallBLAS("LAPACKsyev",
                  LAPACKsyev_("V", "U", &k, &survey->vectors[part * k * k], &k, values, work, &length, &info));
    PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's syev failed with %d", (int)info);
    if (values[0] <= 1e-11 * values[k - 1]) *regular = PETSC_FALSE;
  }
  /* Ranks on unlike processors must still agree. */
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, regular, 1, MPI_C_BOOL, MPI_LAND, survey->space->comm));
  PetscCall(PetscFree2(values, work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One product serves all parts, which share no free dofs. A is the form's own, since the user's may have been rounded. */
static PetscErrorCode ComputeForces(Survey *survey, Mat A, Vec diagonal)
{
  const PetscInt     n = survey->space->nOwned, k = survey->nModes;
  const PetscScalar *d, *force;
  PetscScalar       *mode;
  Vec                x, y;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < n; i++) survey->places[i] = SIZE_MAX;
  for (size_t place = 0; place < survey->nPlaces; place++) {
    if (Dof(survey, place) < n) survey->places[Dof(survey, place)] = place;
  }
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecGetArrayRead(diagonal, &d));
  for (PetscInt j = 0; j < k; j++) {
    PetscCall(VecGetArrayWrite(x, &mode));
    for (PetscInt i = 0; i < n; i++)
      mode[i] = PetscBTLookup(survey->fixed, i) || survey->places[i] == SIZE_MAX
                  ? 0
                  : EvaluateModes(survey, survey->places[i])[j];
    PetscCall(VecRestoreArrayWrite(x, &mode));
    PetscCall(MatMult(A, x, y));
    PetscCall(VecGetArrayRead(y, &force));
    for (PetscInt i = 0; i < n; i++) {
      if (force[i] != 0 && !PetscBTLookup(survey->fixed, i))
        survey->forces[(size_t)i * k + j] = d[i] == 0 ? 1 : PetscClipInterval(force[i] / d[i], -1e100, 1e100);
    }
    PetscCall(VecRestoreArrayRead(y, &force));
  }
  PetscCall(VecRestoreArrayRead(diagonal, &d));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  for (PetscInt i = 0; i < n; i++) {
    if (survey->places[i] != SIZE_MAX)
      AddToGram(survey, Part(survey, survey->places[i]), &survey->forces[(size_t)i * k]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Raises largest[part][candidate]. The candidates are the modes themselves, and then the eigenvectors. */
static void Measure(const Survey *survey, PetscInt part, const PetscReal row[], PetscReal largest[])
{
  const size_t k = survey->nModes;

  largest += part * 2 * k;
  for (size_t j = 0; j < k; j++) {
    PetscReal sum = 0;

    for (size_t i = 0; i < k; i++) sum += survey->vectors[(part * k + j) * k + i] * row[i];
    largest[j]     = PetscMax(largest[j], PetscAbsReal(row[j]));
    largest[k + j] = PetscMax(largest[k + j], PetscAbsReal(sum));
  }
}

/* Rounds away the errors of the arithmetic, which lie far below a length of `size`. */
static FathomPlaceText Rounded(PetscInt dim, PetscReal x[], PetscReal size)
{
  const PetscReal unit = PetscPowReal(10, PetscFloorReal(PetscLog10Real(size)) - 7);

  for (PetscInt d = 0; d < dim; d++) x[d] = unit * round(x[d] / unit);
  return PlaceFormat(dim, x);
}

static PetscErrorCode DescribeMode(const Survey *survey, PetscInt part, PetscInt candidate, char text[], size_t length)
{
  const PetscInt   dim = survey->space->element.dim, nc = survey->space->element.nComponents, k = survey->nModes;
  const PetscReal *weights = &survey->vectors[((size_t)part * k + PetscMax(candidate - k, 0)) * k];
  PetscReal        axis[3] = {0}, shift[3] = {0}, centre[3], norm = 0;

  PetscFunctionBegin;
  for (PetscInt j = nc; j < k; j++) {
    axis[(j - nc + 2) % 3] = candidate < k ? j == candidate : weights[j];
    norm                   = hypot(norm, axis[(j - nc + 2) % 3]);
  }
  if (candidate >= k && k > nc) PetscCall(PetscArraycpy(shift, weights, nc));
  if (candidate < nc)
    PetscCall(PetscSNPrintf(text, length, "the constant in component %" PetscInt_FMT " of the state%s",
                            survey->space->firstComponent + candidate, k > nc ? ", a translation," : ""));
  else if (k == nc) PetscCall(PetscStrncpy(text, "a combination of the constants in the state's components", length));
  else if (norm < 1e-6) PetscCall(PetscSNPrintf(text, length, "the translation along %s", Rounded(dim, shift, 1).text));
  else {
    for (PetscInt d = 0; d < 3; d++) axis[d] /= norm;
    for (PetscInt d = 0; d < dim; d++)
      centre[d] =
        survey->boxes[6 * (size_t)part + d] +
        (axis[(d + 1) % 3] * shift[(d + 2) % 3] - axis[(d + 2) % 3] * shift[(d + 1) % 3]) * Size(survey, part) / norm;
    PetscCall(PetscSNPrintf(text, length, "the rotation about %s%s%s", Rounded(dim, centre, Size(survey, part)).text,
                            dim == 3 ? " with the axis " : "", dim == 3 ? Rounded(3, axis, 1).text : ""));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts the free modes, and describes the simplest. A Gram matrix has lost half the digits, so each is tried in full. */
static PetscErrorCode CountFree(Survey *survey, PetscInt *nFree, char text[FATHOM_MESSAGE_LENGTH])
{
  const PetscInt dim = survey->space->element.dim, k = survey->nModes, n = 2 * k * survey->nParts;
  PetscReal     *slips, *defects;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(2 * n, &slips));
  defects = slips + n;
  for (size_t place = 0; place < survey->nPlaces; place++) {
    if (PetscBTLookup(survey->fixed, Dof(survey, place)))
      Measure(survey, Part(survey, place), EvaluateSlips(survey, place), slips);
  }
  for (PetscInt i = 0; i < survey->space->nOwned; i++) {
    if (survey->places[i] != SIZE_MAX)
      Measure(survey, Part(survey, survey->places[i]), &survey->forces[(size_t)i * k], defects);
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, slips, 2 * n, MPIU_REAL, MPIU_MAX, survey->space->comm));
  for (PetscInt i = 0; i < n; i++) {
    const PetscReal *box;
    char             mode[256];

    if (slips[i] > SLIP || defects[i] > DEFECT + 100 * slips[i]) continue;
    *nFree += i % (2 * k) >= k;
    if (text[0]) continue;
    PetscCall(BoundParts(survey));
    box = &survey->boxes[6 * (size_t)(i / (2 * k))];
    PetscCall(DescribeMode(survey, i / (2 * k), i % (2 * k), mode, sizeof(mode)));
    PetscCall(PetscSNPrintf(text, FATHOM_MESSAGE_LENGTH, "%s in %s from %s to %s", mode,
                            survey->nParts > 1 ? "the part of the mesh that reaches" : "the mesh, which reaches",
                            PlaceFormat(dim, box).text,
                            PlaceFormat(dim, (const PetscReal[]){-box[3], -box[4], -box[5]}).text));
  }
  PetscCall(PetscFree(slips));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets `nFree` to -1 if the Jacobian is not finite. */
static PetscErrorCode AskJacobian(Survey *survey, FathomForm form, Vec u, Vec m, PetscInt *nFree, char text[])
{
  const size_t n = survey->space->nOwned;
  PetscBool    regular;
  PetscReal    size;
  Vec          diagonal;
  Mat          A;

  PetscFunctionBegin;
  PetscCall(FathomFormCreateMatrix(form, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &A));
  PetscCall(FathomFormComputeBlock(form, FATHOM_BLOCK_JACOBIAN, u, m, NULL, A));
  PetscCall(MatCreateVecs(A, NULL, &diagonal));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(VecNorm(diagonal, NORM_1, &size));
  if (IsPositive(size)) {
    PetscCall(PetscCalloc2(n, &survey->places, n * survey->nModes, &survey->forces));
    PetscCall(ComputeForces(survey, A, diagonal));
    PetscCall(Diagonalize(survey, &regular));
    PetscCall(CountFree(survey, nFree, text));
    PetscCall(PetscFree2(survey->places, survey->forces));
  } else *nFree = -1;
  PetscCall(VecDestroy(&diagonal));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Says whether the Dirichlet conditions, and the joints if there are any, hold every part. */
static PetscErrorCode AskSupports(Survey *survey, PetscBool joints, PetscBool *regular)
{
  const FathomSpace space = survey->space;
  const PetscInt    first = space->nOwned + space->nGhosts;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < space->nConstrained; i++) PetscCall(PetscBTSet(survey->fixed, first + i));
  if (joints) PetscCall(FixJoints(survey));
  if (survey->nModes > space->element.nComponents) PetscCall(BoundParts(survey));
  for (PetscInt cell = 0, n = space->element.nNodes, nc = space->element.nComponents; cell < space->nCells; cell++) {
    if (!joints && space->kinds[PlaceOfCell(space->nCells, cell) / FATHOM_BATCH] == FATHOM_BATCH_OWNED) continue;
    for (PetscInt c = 0; c < nc; c++) {
      for (PetscInt node = 0; node < n; node++) {
        if (PetscBTLookup(survey->fixed, SpaceDof(space, cell, c, node)))
          AddToGram(survey, survey->parts[cell], EvaluateSlips(survey, ((size_t)cell * nc + c) * n + node));
      }
    }
  }
  PetscCall(Diagonalize(survey, regular));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With `byFaces`, parts that hang together by a vertex or an edge are tried alone, if there are any. */
static PetscErrorCode TryParts(Survey *survey, FathomForm form, Vec u, Vec m, PetscBool byFaces, PetscInt *nFree,
                               char text[])
{
  const FathomSpace space   = survey->space;
  const PetscInt    nBefore = survey->nParts;
  PetscBool         regular;
  size_t            size;

  PetscFunctionBegin;
  PetscCall(PlexFindParts(form->state, space, byFaces, &survey->nParts, &survey->parts));
  size = (size_t)survey->nParts * survey->nModes * survey->nModes;
  if (survey->nParts > nBefore) {
    PetscCall(PetscCalloc2(size, &survey->gram, size, &survey->vectors));
    PetscCall(PetscBTCreate(space->nOwned + space->nGhosts + space->nConstrained, &survey->fixed));
    PetscCall(AskSupports(survey, byFaces, &regular));
    if (!regular) PetscCall(AskJacobian(survey, form, u, m, nFree, text));
    PetscCall(PetscBTDestroy(&survey->fixed));
    PetscCall(PetscFree2(survey->gram, survey->vectors));
    PetscCall(PetscFree2(survey->boxes, survey->basis));
    PetscCall(CellShapesReset(&survey->shapes));
  }
  PetscCall(PetscFree(survey->parts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindFree(FathomForm form, FathomSpace space, Vec u, Vec m, PetscInt *nFree,
                               char text[FATHOM_MESSAGE_LENGTH])
{
  const FathomElement *element = &space->element;
  const PetscInt       dim = element->dim, nc = element->nComponents;
  Survey               survey = {
                  .dm = form->state, .space = space, .nModes = nc, .nPlaces = (size_t)space->nCells * nc * element->nNodes};

  PetscFunctionBegin;
  if (nc == dim) survey.nModes = dim * (dim + 1) / 2; /* if it is no displacement, the Jacobian holds the rotations */
  PetscCall(PetscMalloc1(survey.nModes, &survey.modes));
  PetscCall(TryParts(&survey, form, u, m, PETSC_FALSE, nFree, text));
  if (!*nFree && survey.nModes > nc && element->continuous)
    PetscCall(TryParts(&survey, form, u, m, PETSC_TRUE, nFree, text));
  PetscCall(PetscFree(survey.modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCheckHeld(FathomForm form, Vec u, Vec m, Mat A, PetscBool *held)
{
  const MPI_Comm    comm  = PetscObjectComm((PetscObject)form);
  const FathomSpace space = form->fields[FATHOM_STATE].space;
  PetscInt          nFree = 0, nDeclared = 0;
  PetscBool         constant = PETSC_FALSE, linear;
  MatNullSpace      declared;
  char              text[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(A, &declared));
  if (declared) PetscCall(MatNullSpaceGetVecs(declared, &constant, &nDeclared, NULL));
  nDeclared += constant;
  if (declared == form->constant) declared = NULL, nDeclared = 0;
  *held = PETSC_TRUE;
  if (declared && !nDeclared) PetscFunctionReturn(PETSC_SUCCESS); /* a function, whose modes cannot be counted */
  PetscCall(FathomFormIsLinear(form, &linear));
  /* The pressure is held through the other fields, or has its null space. */
  for (PetscInt f = 0; f < space->nFields && nFree >= 0; f++) {
    PetscInt own = 0;

    if (space->nFields == 1 || space->fields[f] != SpacePressure(space))
      PetscCall(FindFree(form, space->fields[f], u, m, &own, text));
    nFree = own < 0 ? own : nFree + own;
  }
  PetscCheck(nFree <= nDeclared || !nDeclared, comm, PETSC_ERR_ARG_WRONG,
             "The Jacobian has %" PetscInt_FMT " free modes, but its null space only %" PetscInt_FMT
             " vectors. One of the modes is %s",
             nFree, nDeclared, text);
  PetscCheck(
    nFree <= nDeclared, comm, PETSC_ERR_ARG_WRONG,
    "The Jacobian is singular%s: nothing fixes %s. Add a Dirichlet condition or a Robin term there, or give the "
    "Jacobian a null space with MatSetNullSpace()%s",
    linear ? "" : " at the initial guess", text,
    linear ? "" : ". If a nonlinear term is to hold it, start where its derivative is not zero");
  *held = (PetscBool)(nFree >= 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}
