/* The storage of D. */
#include "mat/element/tensor.h"
#include "src/linalg/array.h"

static PetscErrorCode FathomTensorFree_Private(FathomCtxAddress address)
{
  FathomTensor tensor = *(FathomTensor *)address;

  PetscFunctionBegin;
  PetscCall(GeometryDestroy(&tensor->geometry));
  PetscCall(KernelFree(&tensor->values.data));
  PetscCall(KernelFree(&tensor->single.data));
  PetscCall(PetscFree(tensor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TensorCreate(FathomGeometry geometry, PetscInt nRows, PetscInt nColumns, FathomTensor *result)
{
  FathomTensor tensor;

  PetscFunctionBegin;
  PetscCall(PetscNew(&tensor));
  PetscCall(HandleCreate(PETSC_COMM_SELF, tensor, FathomTensorFree_Private, &tensor->handle));
  PetscCall(GeometryReference(geometry));
  tensor->geometry        = geometry;
  tensor->first           = -1;
  tensor->layout.dim      = geometry->basis.dim;
  tensor->layout.nPoints  = geometry->basis.nPoints;
  tensor->layout.nRows    = (int)nRows;
  tensor->layout.nColumns = (int)nColumns;
  PetscCall(TensorSetStructure(tensor, 0));
  *result = tensor;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TensorCopy(FathomTensor tensor, FathomTensor copy)
{
  const size_t bytes = TensorCount(tensor) * sizeof(double);

  PetscFunctionBegin;
  copy->unit   = 0;
  copy->layout = tensor->layout;
  PetscCall(ScratchReserve(&copy->values, bytes));
  PetscCall(KernelMemcpy(copy->values.data, tensor->values.data, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TensorReference(FathomTensor tensor)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)tensor->handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TensorDestroy(FathomTensor *tensor)
{
  PetscFunctionBegin;
  if (*tensor) PetscCall(PetscObjectDereference((PetscObject)(*tensor)->handle));
  *tensor = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends a part to the layout if it is present, and returns where it starts. */
static int Append(FathomTensorLayout *layout, unsigned present, int size)
{
  if (!present) return -1;
  layout->size += size;
  return layout->size - size;
}

void TensorLayOut(FathomTensor tensor, unsigned structure)
{
  FathomTensorLayout *layout = &tensor->layout;
  const int           dim = layout->dim, pairs = layout->nRows * layout->nColumns, n = layout->nRows * dim;
  const int           sizes[] = {[FATHOM_STORAGE_SCALAR]    = 1,
                                 [FATHOM_STORAGE_LAME]      = 2,
                                 [FATHOM_STORAGE_DIAGONAL]  = n,
                                 [FATHOM_STORAGE_SYMMETRIC] = n * (n + 1) / 2,
                                 [FATHOM_STORAGE_GENERAL]   = pairs * dim * dim};

  if (structure & FATHOM_TENSOR_GG_SKEW) layout->storage = FATHOM_STORAGE_GENERAL;
  else if (!(structure & FATHOM_TENSOR_ANISOTROPIC) && tensor->geometry->affine)
    layout->storage = FATHOM_STORAGE_SCALAR;
  else if (!(structure & FATHOM_TENSOR_NOT_LAME) && layout->nRows == dim && tensor->geometry->framed)
    layout->storage = FATHOM_STORAGE_LAME;
  else if (!(structure & FATHOM_TENSOR_OBLIQUE) && tensor->geometry->aligned) layout->storage = FATHOM_STORAGE_DIAGONAL;
  else layout->storage = FATHOM_STORAGE_SYMMETRIC;
  layout->size = 0;
  layout->vv   = Append(layout, structure & FATHOM_TENSOR_VV, pairs);
  layout->vg   = Append(layout, structure & FATHOM_TENSOR_VG, pairs * dim);
  layout->gv   = Append(layout, structure & FATHOM_TENSOR_GV, pairs * dim);
  layout->gg   = Append(layout, structure & FATHOM_TENSOR_GG, sizes[layout->storage]);
}

static size_t CountBytes(FathomTensor tensor, unsigned structure)
{
  struct _n_FathomTensor trial = *tensor;

  TensorLayOut(&trial, structure);
  return TensorCount(&trial) * (tensor->rounded ? sizeof(float) : sizeof(double));
}

PetscBool TensorGrows(FathomTensor tensor, unsigned structure)
{
  const FathomScratch *held = tensor->rounded ? &tensor->single : &tensor->values;

  return (PetscBool)(!held->data || CountBytes(tensor, structure) > held->bytes);
}

PetscErrorCode TensorSetStructure(FathomTensor tensor, unsigned structure)
{
  PetscFunctionBegin;
  tensor->unit = 0;
  TensorLayOut(tensor, 0); /* if memory runs out, D is zero */
  PetscCall(ScratchReserve(tensor->rounded ? &tensor->single : &tensor->values, CountBytes(tensor, structure)));
  TensorLayOut(tensor, structure);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TensorClear(FathomTensor tensor, PetscBool rounded)
{
  PetscFunctionBegin;
  if (rounded != tensor->rounded) PetscCall(KernelFree(rounded ? &tensor->values.data : &tensor->single.data));
  tensor->rounded = rounded;
  PetscCall(TensorSetStructure(tensor, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TensorRound(FathomTensor tensor)
{
  const size_t  count = TensorCount(tensor), most = INT_MAX; /* D may have more entries than a PetscInt counts */
  const double *values  = (const double *)tensor->values.data;
  PetscReal     largest = 0, size = 0;

  PetscFunctionBegin;
  if (tensor->unit == 0 && tensor->rounded) tensor->unit = 1; /* it is zero */
  if (tensor->unit != 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ScratchReserve(&tensor->single, count * sizeof(float)));
  for (size_t k = 0; k < count; k += most) {
    PetscCall(ArrayMaxAbs((PetscInt)PetscMin(most, count - k), &values[k], &size));
    largest = PetscMax(largest, size);
  }
  tensor->unit = UnitScale(largest);
  for (size_t k = 0; k < count; k += most)
    PetscCall(ArrayLoad(FATHOM_PRECISION_SINGLE, (PetscInt)PetscMin(most, count - k), tensor->unit, &values[k],
                        (float *)tensor->single.data + k));
  PetscFunctionReturn(PETSC_SUCCESS);
}
