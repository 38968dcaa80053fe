/* Derivatives of manufactured solutions. */
#pragma once

#include <petscsys.h>

typedef PetscReal Function(PetscInt dim, const PetscReal x[], PetscInt c, PetscInt axis);

/* The derivative of f(x, c, axis) along an axis, by differences of fourth order. */
static inline PetscReal Differentiate(Function *f, PetscInt dim, const PetscReal x[], PetscInt c, PetscInt axis)
{
  const PetscReal h = 2e-3, steps[] = {-2, -1, 1, 2}, weights[] = {1, -8, 8, -1};
  PetscReal       sum = 0;

  for (int k = 0; k < 4; k++) {
    PetscReal y[3] = {x[0], x[1], dim == 3 ? x[2] : 0};

    y[axis] += steps[k] * h;
    sum += weights[k] * f(dim, y, c, axis);
  }
  return sum / (12 * h);
}
