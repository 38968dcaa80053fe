/* Rasters, through GDAL. It is large and optional, so it is loaded when the first raster is opened. */
#include "src/io/map.h"
#include "src/fem/place.h"
#include "src/io/guard.h"
#include "src/io/table.h"
#include <dlfcn.h>

/* From gdal.h, whose C interface has kept these since version 2. */
enum { GDAL_OF_RASTER = 0x02, GDAL_OF_VERBOSE_ERROR = 0x40, GF_READ = 0, GDT_FLOAT64 = 7, CE_WARNING = 2 };
typedef void ErrorHandlerFn(int, int, const char *);

static struct {
  void (*GDALAllRegister)(void);
  void *(*GDALOpenEx)(const char *, unsigned, const char *const *, const char *const *, const char *const *);
  void (*GDALClose)(void *);
  int (*GDALGetRasterXSize)(void *), (*GDALGetRasterYSize)(void *), (*GDALGetRasterCount)(void *);
  int (*GDALGetGeoTransform)(void *, double *), (*GDALInvGeoTransform)(const double *, double *);
  void *(*GDALGetRasterBand)(void *, int), *(*GDALGetMaskBand)(void *);
  double (*GDALGetRasterScale)(void *, int *), (*GDALGetRasterOffset)(void *, int *);
  int (*GDALRasterIO)(void *, int, int, int, int, int, void *, int, int, int, int, int);
  void *(*VSIFileFromMemBuffer)(const char *, char *, uint64_t, int);
  int (*VSIFCloseL)(void *), (*VSIUnlink)(const char *);
  void (*CPLPushErrorHandler)(ErrorHandlerFn *), (*CPLPopErrorHandler)(void), (*CPLErrorReset)(void);
  const char *(*CPLGetLastErrorMsg)(void);
  ErrorHandlerFn *CPLQuietErrorHandler;
} gdal;

typedef struct {
  void  *dataset, *band;
  int    size[2];
  double toPlace[6], toPixel[6], scale, offset;
  char  *text, name[64]; /* of a text grid, and of its copy in GDAL's memory */
} Raster;

static PetscErrorCode LoadGDAL(char fault[])
{
#define SYMBOL(name)                                                                                                   \
  {                                                                                                                    \
    #name, &gdal.name                                                                                                  \
  }
  const struct {
    const char *name;
    void       *address;
  } symbols[] = {SYMBOL(GDALOpenEx),
                 SYMBOL(GDALClose),
                 SYMBOL(GDALGetRasterXSize),
                 SYMBOL(GDALGetRasterYSize),
                 SYMBOL(GDALGetRasterCount),
                 SYMBOL(GDALGetGeoTransform),
                 SYMBOL(GDALInvGeoTransform),
                 SYMBOL(GDALGetRasterBand),
                 SYMBOL(GDALGetMaskBand),
                 SYMBOL(GDALGetRasterScale),
                 SYMBOL(GDALGetRasterOffset),
                 SYMBOL(GDALRasterIO),
                 SYMBOL(VSIFileFromMemBuffer),
                 SYMBOL(VSIFCloseL),
                 SYMBOL(VSIUnlink),
                 SYMBOL(CPLPushErrorHandler),
                 SYMBOL(CPLPopErrorHandler),
                 SYMBOL(CPLErrorReset),
                 SYMBOL(CPLGetLastErrorMsg),
                 SYMBOL(CPLQuietErrorHandler),
                 SYMBOL(GDALAllRegister)};
#undef SYMBOL
  char  path[PETSC_MAX_PATH_LEN] = FATHOM_GDAL_LIBRARY;
  void *library;

  PetscFunctionBegin;
  if (gdal.GDALAllRegister) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscOptionsGetString(NULL, NULL, "-fathom_gdal_library", path, sizeof(path), NULL));
  library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  for (size_t i = 0; library && i < PETSC_STATIC_ARRAY_LENGTH(symbols); i++) {
    void *function = dlsym(library, symbols[i].name);

    if (!function) break;
    memcpy(symbols[i].address, &function, sizeof(function));
  }
  if (gdal.GDALAllRegister) gdal.GDALAllRegister();
  else MapFail(fault, "rasters need GDAL; install it, or name its library with -fathom_gdal_library (%s)", dlerror());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* GDAL takes any word in a text grid for 0, and passes over numbers that are too many. */
static void CheckText(const Raster *raster, char fault[])
{
  const long long expected = (long long)raster->size[0] * raster->size[1];
  const char     *at       = raster->text;
  long long       n        = 0;

  for (int line = 1; *(at += strspn(at, " \t"));) {
    const FathomField word = {at, strcspn(at, " \t\n")};
    const PetscBool   blank =
      word.length == 3 ? !strncasecmp(at, "nan", 3) : word.length == 4 && !strncasecmp(at, "null", 4);
    const FathomCell cell = TextToCell(word);

    if (!word.length) {
      line++;
      at++;
    } else if ((cell.isNumber && !memchr(at, 'd', word.length) && !memchr(at, 'D', word.length)) || blank) {
      n++;
      at += word.length;
    } else if (!n && line <= 10 && (at == raster->text || at[-1] == '\n' || at[-1] == ' ')) at = strchr(at, '\n');
    else {
      MapFail(fault, "line %d has \"%.*s\", which is no number; mark gaps with the NODATA_value", line, SHOW(word));
      return;
    }
  }
  if (n != expected)
    MapFail(fault, "it has %lld values, but its header says %d by %d", n, raster->size[0], raster->size[1]);
}

static void Describe(Raster *raster, const char part[], char fault[])
{
  const int  nBands = gdal.GDALGetRasterCount(raster->dataset);
  char      *end;
  const long band = strtol(part, &end, 10);

  raster->size[0] = gdal.GDALGetRasterXSize(raster->dataset);
  raster->size[1] = gdal.GDALGetRasterYSize(raster->dataset);
  if (part[0] ? *end || band < 1 || band > nBands : nBands != 1)
    MapFail(fault, "it has %d bands; choose one with its number after a colon, as in map.tif:1", nBands);
  else if (gdal.GDALGetGeoTransform(raster->dataset, raster->toPlace) ||
           !gdal.GDALInvGeoTransform(raster->toPlace, raster->toPixel))
    MapFail(fault, "it does not say where it lies; export it with its georeference");
  else if (raster->text) CheckText(raster, fault);
  if (fault[0]) return;
  raster->band   = gdal.GDALGetRasterBand(raster->dataset, part[0] ? (int)band : 1);
  raster->scale  = gdal.GDALGetRasterScale(raster->band, NULL);
  raster->offset = gdal.GDALGetRasterOffset(raster->band, NULL);
}

static FathomPlaceText Corner(const Raster *raster, int last)
{
  const double *t = raster->toPlace, i = last * raster->size[0], j = (1 - last) * raster->size[1];

  return PlaceFormat(2, (const PetscReal[]){t[0] + i * t[1] + j * t[2], t[3] + i * t[4] + j * t[5]});
}

/* Bilinear between the centres of the four nearest pixels, of which those without data are left out. */
static PetscErrorCode Sample(FathomMap *map, const PetscReal x[], PetscBool classes, PetscReal *value, char fault[])
{
  const Raster *raster = map->data;
  double        values[4], valid[4], shares[2], sum = 0, total = 0, largest = 0;
  int           first[2], n[2], failed;

  PetscFunctionBegin;
  for (int a = 0; a < 2; a++) {
    const double *t = &raster->toPixel[3 * a], pixel = t[0] + t[1] * x[0] + t[2] * x[1];

    if (!(pixel > -1e-3 && pixel < raster->size[a] + 1e-3)) {
      MapFail(fault, "it reaches from %s to %s; it must cover the mesh, in the same coordinates",
              Corner(raster, 0).text, Corner(raster, 1).text);
      PetscFunctionReturn(PETSC_SUCCESS);
    }
    n[a]      = PetscMin(raster->size[a], 2);
    first[a]  = PetscClipInterval((int)floor(pixel - 0.5), 0, raster->size[a] - n[a]);
    shares[a] = PetscClipInterval(pixel - 0.5 - first[a], 0, n[a] - 1);
  }
  gdal.CPLPushErrorHandler(gdal.CPLQuietErrorHandler);
  failed = gdal.GDALRasterIO(raster->band, GF_READ, first[0], first[1], n[0], n[1], values, n[0], n[1], GDT_FLOAT64, 0,
                             0) > CE_WARNING ||
           gdal.GDALRasterIO(gdal.GDALGetMaskBand(raster->band), GF_READ, first[0], first[1], n[0], n[1], valid, n[0],
                             n[1], GDT_FLOAT64, 0, 0) > CE_WARNING;
  gdal.CPLPopErrorHandler();
  for (int k = 0; k < n[0] * n[1] && !failed; k++) {
    const double weight = (k % n[0] ? shares[0] : 1 - shares[0]) * (k / n[0] ? shares[1] : 1 - shares[1]);

    if (valid[k] == 0 || !(fabs(values[k]) < 1e38) || weight <= (classes ? largest : 0)) continue;
    if (classes) sum = total = 0;
    largest = weight;
    sum += (classes ? 1 : weight) * values[k];
    total += classes ? 1 : weight;
  }
  if (failed) MapFail(fault, "it is damaged or cut short (%s)", gdal.CPLGetLastErrorMsg());
  else if (total == 0) MapFail(fault, "it has no data there; fill its gaps within the mesh");
  else *value = raster->offset + raster->scale * sum / total;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reset(FathomMap *map)
{
  Raster *raster = map->data;

  PetscFunctionBegin;
  if (raster->dataset) gdal.GDALClose(raster->dataset);
  if (raster->name[0]) (void)gdal.VSIUnlink(raster->name);
  PetscCall(PetscFree(raster->text));
  PetscCall(PetscFree(map->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MapOpenRaster(const char path[], const char part[], FathomMap *map, char fault[])
{
  /* These read local files alone. */
  static const char *const drivers[] = {"GTiff", "AAIGrid", "EHdr", "AIG", NULL}, *const options[] = {
                                                                                    "@DATATYPE=Float64", NULL};
  char        resolved[PATH_MAX];
  const char *cause = NULL;
  Raster     *raster;

  PetscFunctionBegin;
  PetscCall(LoadGDAL(fault));
  if (fault[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&raster));
  map->dim    = 2;
  map->data   = raster;
  map->sample = Sample;
  map->reset  = Reset;
  if (TextMatches(path, "\\.([aA][sS][cC]|[tT][xX][tT])$")) {
    PetscCall(TextLoad(path, "", &raster->text, &cause));
    if (!raster->text) MapFail(fault, "%s", cause ? cause : "it has null bytes, and so is no text grid");
    if (!raster->text) PetscFunctionReturn(PETSC_SUCCESS);
    (void)snprintf(raster->name, sizeof(raster->name), "/vsimem/%p.asc", (void *)raster);
    (void)gdal.VSIFCloseL(gdal.VSIFileFromMemBuffer(raster->name, raster->text, strlen(raster->text), 0));
  }
  gdal.CPLPushErrorHandler(gdal.CPLQuietErrorHandler);
  gdal.CPLErrorReset();
  if (realpath(path, resolved))
    raster->dataset = gdal.GDALOpenEx(raster->text ? raster->name : resolved, GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR,
                                      drivers, options, NULL);
  if (raster->dataset) Describe(raster, part, fault);
  else if (raster->text)
    MapFail(fault, "it does not start as an ESRI grid does, with ncols, nrows, xllcorner, yllcorner and cellsize");
  else MapFail(fault, "it is no whole GeoTIFF or ESRI grid (%s)", gdal.CPLGetLastErrorMsg());
  gdal.CPLPopErrorHandler();
  PetscFunctionReturn(PETSC_SUCCESS);
}
