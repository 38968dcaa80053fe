/* Quadrature rules, and the tables with which kernels move between an element's nodes and a rule's points. */
#pragma once

#include "src/fem/space.h"

/* The tables of a cell grow with the square of its nodes. */
#define FATHOM_MAX_KERNEL_DEGREE     8
#define FATHOM_MAX_QUADRATURE_DEGREE 21

/* A rule on PETSc's reference cell. On tensor cells it is Gauss's along each axis, numbered with x fastest. */
typedef struct {
  PetscInt   dim, degree, nPoints;
  PetscInt   nAxis; /* points along an axis; 0 on simplices and on faces */
  PetscReal *points, *weights;
  PetscBool  onFace;
  PetscReal  normal[3]; /* of that face, outward; its length is its area over that of the face's reference cell */
} FathomRule;

FATHOM_INTERN PetscErrorCode RuleSetUp(DMPolytopeType shape, PetscInt degree, FathomRule *rule);
/* A rule on one face of the reference cell, by its place in the cone. */
FATHOM_INTERN PetscErrorCode RuleSetUpOnFace(DMPolytopeType shape, PetscInt face, PetscInt degree, FathomRule *rule);
FATHOM_INTERN PetscErrorCode RuleReset(FathomRule *rule);

/*
  Kernels take this by value. Its tables, in kernel memory and in both precisions, are one after the other:
  - interpolation[point][node] along an axis, and differentiation[point][point] of the values at the points;
  - dense[node][slot][point], where slot 0 is the value and slot 1 + a the derivative along axis a;
  - products[k][point][node] along an axis: of a basis function with itself, k of the two factors being differentiated.
*/
typedef struct {
  int   dim, nComponents, nNodes, nPoints;
  int   P, Q; /* nodes and points along an axis; 0 where the basis is not sum-factorized */
  void *tables[2];
} FathomBasis;

FATHOM_INTERN PetscErrorCode BasisSetUp(const FathomElement *element, const FathomRule *rule, FathomBasis *basis);
FATHOM_INTERN PetscErrorCode BasisReset(FathomBasis *basis);
