/* FathomSampler: the files of its draws. */
#include "src/sampler/sampler.h"
#include "src/io/file.h"

PetscErrorCode SamplerWriteTable(FathomSampler sampler, const char path[])
{
  const FathomSamplerParts *parts  = sampler->parts;
  const FathomRecord       *record = &parts->numbers;
  FathomFile                file;

  PetscFunctionBegin;
  PetscCall(FileOpen(sampler->hdr.comm, path, &file));
  FilePrintf(&file, "chain,draw");
  for (const FathomSeries *series = parts->series; series < parts->series + parts->nSeries; series++) {
    if (series->n == 1) FilePrintf(&file, ",%s", series->name);
    for (PetscInt i = 0; i < series->n && series->n > 1; i++)
      FilePrintf(&file, ",%s[%" PetscInt_FMT "]", series->name, i);
  }
  for (PetscInt k = 0; k < record->nChains * record->n; k++) {
    const PetscReal *row = RecordRow(record, k / record->n, k % record->n);

    FilePrintf(&file, "\n%" PetscInt_FMT ",%" PetscInt_FMT, k / record->n, (k % record->n + 1) * record->stride - 1);
    for (PetscInt i = 0; i < record->width; i++) {
      FilePrintf(&file, ",");
      FilePrintReal(&file, row[i]);
    }
  }
  FilePrintf(&file, "\n");
  PetscCall(FileClose(&file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if PetscDefined(HAVE_HDF5)
  #include <hdf5_hl.h>

/* netCDF is HDF5 whose datasets have dimension scales. HDF5's calls give a negative number if they or earlier ones fail. */
static hid_t CreateDimension(hid_t group, const char name[], PetscInt n, PetscInt stride, PetscInt64 labels[])
{
  for (PetscInt i = 0; i < n; i++) labels[i] = (PetscInt64)(i + 1) * stride - 1;
  if (H5LTmake_dataset(group, name, 1, (hsize_t[]){(hsize_t)n}, H5T_NATIVE_INT64, labels) < 0) return -1;
  const hid_t scale = H5Dopen2(group, name, H5P_DEFAULT);

  return H5DSset_scale(scale, name) < 0 ? -1 : scale;
}

static herr_t WriteSeries(hid_t group, const FathomRecord *record, const FathomSeries *series, hid_t scales[3],
                          PetscInt64 labels[], PetscReal values[])
{
  const hsize_t shape[] = {(hsize_t)record->nChains, (hsize_t)record->n, (hsize_t)series->n};
  const int     nAxes   = series->n > 1 ? 3 : 2;
  char          name[2 * sizeof(FathomName)];
  herr_t        status;

  for (size_t k = 0; k < shape[0] * shape[1]; k++)
    memcpy(values + k * shape[2], RecordRow(record, (PetscInt)(k / shape[1]), (PetscInt)(k % shape[1])) + series->first,
           shape[2] * sizeof(PetscReal));
  (void)snprintf(name, sizeof(name), "%s_dim_0", series->name);
  if (nAxes > 2) scales[2] = CreateDimension(group, name, series->n, 1, labels);
  status              = H5LTmake_dataset_double(group, series->name, nAxes, shape, values);
  const hid_t dataset = H5Dopen2(group, series->name, H5P_DEFAULT);

  for (int axis = 0; axis < nAxes; axis++) status |= H5DSattach_scale(dataset, scales[axis], (unsigned)axis);
  if (nAxes > 2) status |= H5Dclose(scales[2]);
  return status | H5Dclose(dataset);
}

static herr_t WritePosterior(hid_t file, const FathomSamplerParts *parts, PetscInt64 labels[], PetscReal values[])
{
  const FathomRecord *record   = &parts->numbers;
  const hid_t         group    = H5Gcreate2(file, "posterior", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  hid_t               scales[] = {CreateDimension(group, "chain", record->nChains, 1, labels),
                                  CreateDimension(group, "draw", record->n, record->stride, labels), -1};
  herr_t              status   = H5LTset_attribute_string(group, ".", "inference_library", "Fathom");

  for (PetscInt k = 0; k < parts->nSeries && status >= 0; k++)
    status = WriteSeries(group, record, &parts->series[k], scales, labels, values);
  return status | H5Dclose(scales[0]) | H5Dclose(scales[1]) | H5Gclose(group);
}

/* The file is made in memory, so that a full disk is reported as for any other. */
static PetscErrorCode CreateImage(const FathomSamplerParts *parts, size_t *bytes, char *image[])
{
  const FathomRecord *record = &parts->numbers;
  const hid_t         access = H5Pcreate(H5P_FILE_ACCESS);
  PetscInt64         *labels;
  PetscReal          *values;
  ssize_t             size = -1;

  PetscFunctionBegin;
  PetscCall(PetscMalloc2(record->nChains + record->n + record->width, &labels,
                         (size_t)record->nChains * record->n * record->width, &values));
  const hid_t file = H5Pset_fapl_core(access, 1 << 20, 0) < 0
                       ? -1
                       : H5Fcreate(FATHOM_NETCDF_SIGNATURE, H5F_ACC_TRUNC, H5P_DEFAULT, access);

  if (H5LTset_attribute_string(file, ".", "source", FATHOM_NETCDF_SIGNATURE) >= 0 &&
      WritePosterior(file, parts, labels, values) >= 0 && H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0)
    size = H5Fget_file_image(file, NULL, 0);
  PetscCall(PetscFree2(labels, values));
  if (size > 0) PetscCall(PetscMalloc1(size, image));
  if (size > 0) size = H5Fget_file_image(file, *image, (size_t)size);
  *bytes = H5Fclose(file) < 0 || H5Pclose(access) < 0 || size < 0 ? 0 : (size_t)size;
  PetscFunctionReturn(PETSC_SUCCESS);
}
#else
static PetscErrorCode CreateImage(PETSC_UNUSED const FathomSamplerParts *parts, size_t *bytes,
                                  PETSC_UNUSED char *image[])
{
  *bytes = 0;
  return PETSC_SUCCESS;
}
#endif

PetscErrorCode SamplerWriteNetCDF(FathomSampler sampler, const char path[])
{
  FathomFile  file;
  PetscMPIInt rank;
  size_t      bytes = 0;
  char       *image = NULL;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(sampler->hdr.comm, &rank));
  if (!rank) PetscCall(CreateImage(sampler->parts, &bytes, &image));
  PetscCall(
    CheckAllRanks(sampler->hdr.comm, PETSC_ERR_FILE_WRITE, rank || bytes ? NULL : "HDF5 could not lay out the chains"));
  PetscCall(FileOpen(sampler->hdr.comm, path, &file));
  FileWrite(&file, image, bytes);
  PetscCall(PetscFree(image));
  PetscCall(FileClose(&file));
  PetscFunctionReturn(PETSC_SUCCESS);
}
