/* FathomForm: integrals of its state and fluxes through its boundary, as residuals against a test function. */
#include "mat/form/scalars.h"
#include "mat/form/form.h"
#include "src/fem/faces.h"
#include "src/fem/region.h"
#include "src/fem/numbering.h"

static PetscErrorCode CreateConstant(DM dm, PetscInt component, Vec *one)
{
  FathomSpace space;

  PetscFunctionBegin;
  PetscCall(SpaceGetMixed(dm, &space));
  PetscCheck(component >= 0 && component < space->nAllComponents, space->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "The state has no component %" PetscInt_FMT, component);
  PetscCall(SpaceCreateVec(dm, one));
  PetscCall(SpaceSetComponent(space, component, 1, *one));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A density on one field, tested with 1 in a component. */
static PetscErrorCode CreateTested(FathomForm form, FathomDensityFn *density, PetscBool boundary,
                                   const FathomGroups *groups, PetscInt component, FathomTested *tested)
{
  PetscFunctionBegin;
  PetscCall(CreateConstant(form->open.form->state, component, &tested->test));
  PetscCall(FathomFormCreate(form->hdr.comm, &tested->form));
  PetscCall(FathomFormSetDMs(tested->form, form->open.form->state, NULL));
  PetscCall((boundary ? FathomFormAddBoundaryDensity : FathomFormAddDensity)(tested->form, density, groups->label,
                                                                             groups->n, groups->ids, 0, NULL));
  PetscCall(
    FathomFormSetDensityField(tested->form, 0, SpaceOfComponent(form->fields[FATHOM_STATE].space, component)->field));
  PetscCall(FathomFormSetUp(tested->form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreateIntegral(FathomForm form, PetscBool boundary, const char label[], PetscInt nIds,
                                  const PetscInt ids[], PetscInt component, FathomTested *tested)
{
  FathomDensityFn *mass;

  PetscFunctionBegin;
  PetscCall(FormSetUpOpen(form));
  mass = FathomDensityMass(SpaceOfComponent(form->fields[FATHOM_STATE].space, component)->element.nComponents);
  PetscCheck(mass, form->hdr.comm, PETSC_ERR_SUP, "An integral takes a field of 1 to 3 components");
  PetscCall(
    CreateTested(form, mass, boundary, &(FathomGroups){(char *)label, nIds, (PetscInt *)ids}, component, tested));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCreateOutflow(FathomForm form, const char label[], PetscInt nIds, const PetscInt ids[],
                                 PetscInt component, FathomTested *tested)
{
  PetscFunctionBegin;
  PetscCall(FormSetUpOpen(form));
  const FathomSpace field = SpaceOfComponent(form->fields[FATHOM_STATE].space, component);

  PetscCheck(field->element.nComponents == field->element.dim && component == field->firstComponent, form->hdr.comm,
             PETSC_ERR_ARG_INCOMP,
             "An outflow is that of a vector field, such as a velocity; a scalar field has a flux");
  PetscCall(CreateTested(form, FathomDensityOutflow, PETSC_TRUE, &(FathomGroups){(char *)label, nIds, (PetscInt *)ids},
                         component, tested));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The area of a face, and which nodes lie on it: those whose basis functions do not vanish there. */
static PetscErrorCode MeasureFace(FathomSpace space, const FathomCellShapes *shapes, const FathomRule *rule,
                                  PetscInt cell, PetscReal *area, PetscBool on[])
{
  PetscReal *values, normal[3];

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(space->element.nNodes, &values));
  PetscCall(PetscArrayzero(on, space->element.nNodes));
  for (PetscInt q = 0; q < rule->nPoints; q++) {
    ElementTabulate(&space->element, &rule->points[q * rule->dim], values, NULL);
    for (PetscInt i = 0; i < space->element.nNodes; i++) on[i] |= PetscAbsReal(values[i]) > 1e-10;
  }
  PetscCall(PetscFree(values));
  PetscCall(CellShapesMeasureFace(shapes, rule, cell, area, NULL, normal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Whether the face with these nodes holds a component. One with slip holds those that others follow too, though not at a
  crest; a face beside it has such nodes along its edges alone.
*/
static PetscBool Holds(FathomSpace space, PetscInt cell, PetscInt component, const PetscBool on[])
{
  PetscInt  nNodes = 0, nFixed = 0, nLeading = 0, leaders[3];
  PetscReal weights[3];

  for (PetscInt i = 0; i < space->element.nNodes; i++) {
    const PetscInt dof   = SpaceDof(space, cell, component, i);
    PetscBool      leads = PETSC_FALSE, free = on[i];

    for (PetscInt c = 0; c < space->element.nComponents && on[i]; c++) {
      free &= SpaceGlobalIndex(space, SpaceDof(space, cell, c, i)) >= 0;
      for (int k = SpaceUntie(space, SpaceDof(space, cell, c, i), leaders, weights); k--;)
        leads |= c != component && leaders[k] == dof;
    }
    if (free) return PETSC_FALSE;
    nNodes += on[i];
    nFixed += on[i] && SpaceGlobalIndex(space, dof) < 0;
    nLeading += leads;
  }
  return (PetscBool)(nFixed == nNodes || (nLeading && 5 * (nFixed + nLeading) > 3 * nNodes));
}

/* Adds the area of each face on which the component is fixed to its dofs: in areas[0], and in areas[1] if it is chosen. */
static PetscErrorCode SumAreas(FathomForm form, const FathomGroups *faces, PetscInt component, Vec areas[2])
{
  const FathomSpace space = SpaceOfComponent(form->fields[FATHOM_STATE].space, component),
                    all   = form->open.form->fields[FATHOM_STATE].space->fields[space->field];
  const PetscInt   n      = space->element.nNodes;
  FathomCellShapes shapes;
  FathomRule       rule;
  unsigned char   *marks[2];
  PetscBool       *on;

  PetscFunctionBegin;
  component -= space->firstComponent;
  PetscCall(CellShapesSetUp(form->state, &shapes));
  PetscCall(PetscCalloc3(shapes.nCells + 1, &marks[0], shapes.nCells + 1, &marks[1], n, &on));
  PetscCall(PlexSelect(form->state, &shapes, PETSC_TRUE, NULL, 0, NULL, marks[0]));
  PetscCall(PlexSelect(form->state, &shapes, PETSC_TRUE, faces->label, faces->n, faces->ids, marks[1]));
  for (PetscInt face = 0; face < DMPolytopeTypeGetConeSize(space->element.shape); face++) {
    PetscCall(RuleSetUpOnFace(space->element.shape, face, 2 * space->element.degree + 1, &rule));
    for (PetscInt cell = 0; cell < space->nCells; cell++) {
      PetscReal area;

      if (!(marks[0][cell] >> face & 1)) continue;
      PetscCall(MeasureFace(space, &shapes, &rule, cell, &area, on));
      if (!Holds(space, cell, component, on)) continue;
      for (PetscInt i = 0; i < 2 * n; i++) {
        if (on[i % n] && marks[i / n][cell] >> face & 1)
          PetscCall(
            VecSetValue(areas[i / n], SpaceGlobalIndex(all, SpaceDof(all, cell, component, i % n)), area, ADD_VALUES));
      }
    }
    PetscCall(RuleReset(&rule));
  }
  PetscCall(PetscFree3(marks[0], marks[1], on));
  PetscCall(CellShapesReset(&shapes));
  for (int k = 0; k < 2; k++) {
    PetscCall(VecAssemblyBegin(areas[k]));
    PetscCall(VecAssemblyEnd(areas[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Where the state is fixed, minus the residual is what leaves; a dof between two groups shares it out by their areas.
  Elsewhere it is the boundary terms themselves. So the fluxes of all groups add up to the sources, on any mesh.
*/
PetscErrorCode FormCreateFlux(FathomForm form, const char label[], PetscInt nIds, const PetscInt ids[],
                              PetscInt component, FathomTested tested[2])
{
  const FathomGroups faces = {(char *)label, nIds, (PetscInt *)ids};
  Vec                areas[2];

  PetscFunctionBegin;
  PetscCheck(label, form->hdr.comm, PETSC_ERR_ARG_NULL, "A flux needs a group of faces");
  PetscCall(FormCreateWithin(form, &faces, &tested[0].form));
  PetscCall(CreateConstant(form->open.form->state, component, &tested[0].test));
  for (int k = 0; k < 2; k++) PetscCall(VecDuplicate(tested[0].test, &areas[k]));
  PetscCall(SumAreas(form, &faces, component, areas));
  PetscCall(VecShift(areas[0], PETSC_REAL_MIN));
  PetscCall(VecPointwiseDivide(areas[1], areas[1], areas[0]));
  PetscCall(VecScale(areas[1], -1));
  PetscCall(VecDestroy(&areas[0]));
  tested[1] = (FathomTested){NULL, areas[1]};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestedReset(FathomTested *tested)
{
  PetscFunctionBegin;
  PetscCall(FathomFormDestroy(&tested->form));
  PetscCall(VecDestroy(&tested->test));
  PetscFunctionReturn(PETSC_SUCCESS);
}
