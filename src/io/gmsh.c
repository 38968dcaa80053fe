/* Parses Gmsh's files. After a fault every read gives zero, and every loop ends. */
#include "src/io/gmsh.h"
#include "src/fem/place.h"
#include <petsc/private/hashmapi.h>
#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#define MAX_WORD 64

PETSC_HASH_MAP(FathomNodeMap, PetscInt64, PetscInt, PetscHashInt64, PetscHashEqual, -1)

/* Points; lines, triangles, quadrilaterals and hexahedra up to the fifth order; and tetrahedra as far as PETSc goes. */
static const FathomGmshType types[] = {
  {15, 0, 1, 1},  {1, 1, 2, 2},   {8, 1, 2, 3},   {26, 1, 2, 4},   {27, 1, 2, 5},  {28, 1, 2, 6},  {2, 2, 3, 3},
  {9, 2, 3, 6},   {21, 2, 3, 10}, {23, 2, 3, 15}, {25, 2, 3, 21},  {3, 2, 4, 4},   {16, 2, 4, 8},  {10, 2, 4, 9},
  {36, 2, 4, 16}, {37, 2, 4, 25}, {38, 2, 4, 36}, {4, 3, 4, 4},    {11, 3, 4, 10}, {29, 3, 4, 20}, {5, 3, 8, 8},
  {17, 3, 8, 20}, {12, 3, 8, 27}, {92, 3, 8, 64}, {93, 3, 8, 125}, {94, 3, 8, 216}};

typedef struct {
  FathomGmsh        *gmsh;
  FILE              *stream;
  PetscInt64         nBytes;
  PetscBool          legacy, binary; /* legacy is MSH 2.2 */
  PetscBool          narrow;         /* sizes have 4 bytes */
  char               section[MAX_WORD];
  PetscFathomNodeMap nodes;       /* from a node's number to its place */
  PetscHMapI         entities[4]; /* from an entity's number to its place in `groups` */
  PetscInt           nGroups, roomForGroups;
  PetscInt          *groups; /* for each entity its partition or 0, the number of its groups, and then those */
  PetscSegBuffer     elements, pairs;

  /* Of a partitioned mesh */
  PetscHMapI originals;   /* from a partition's share of a physical group to that group */
  PetscInt   nPartitions; /* as far as the file tells */
  PetscInt   partition;   /* that of all elements so far; 0 for none, and -1 for several */
} Reader;

void GmshRefuse(FathomGmsh *gmsh, const char format[], ...)
{
  va_list arguments;

  if (gmsh->fault[0]) return;
  va_start(arguments, format);
  (void)vsnprintf(gmsh->fault, sizeof(gmsh->fault), format, arguments);
  va_end(arguments);
}

static PetscBool Good(const Reader *reader)
{
  return !reader->gmsh->fault[0];
}

static void Expect(Reader *reader, PetscBool condition)
{
  if (condition) return;
  if (feof(reader->stream)) GmshRefuse(reader->gmsh, "it is cut short in %s", reader->section);
  else GmshRefuse(reader->gmsh, "%s is damaged before byte %ld", reader->section, ftell(reader->stream));
}

/* Takes one blank after the word, where binary data may start. Returns the length, which is 0 at the end of the file. */
static size_t ReadWord(Reader *reader, char word[MAX_WORD])
{
  size_t length = 0;
  int    c      = getc_unlocked(reader->stream);

  while (isspace(c)) c = getc_unlocked(reader->stream);
  for (; c != EOF && !isspace(c); c = getc_unlocked(reader->stream)) {
    if (length < MAX_WORD - 1) word[length++] = (char)c;
  }
  word[length] = '\0';
  return length;
}

static double ReadText(Reader *reader)
{
  char         word[MAX_WORD], *end;
  const size_t length = ReadWord(reader, word);
  const double x      = strtod(word, &end);

  Expect(reader, length > 0 && length < MAX_WORD - 1 && end == word + length);
  return Good(reader) ? x : 0;
}

static double ReadReal(Reader *reader)
{
  double x = 0;

  if (!reader->binary) return ReadText(reader);
  Expect(reader, fread(&x, sizeof(x), 1, reader->stream) == 1);
  return Good(reader) ? x : 0;
}

typedef enum { AS_TEXT, AS_INT, AS_SIZE } Encoding; /* in a binary file */

static PetscInt64 ReadWide(Reader *reader, Encoding encoding)
{
  int32_t  narrow = 0;
  uint64_t wide   = 0;
  double   x;

  if (!reader->binary || encoding == AS_TEXT) x = ReadText(reader);
  else if (encoding == AS_INT || reader->narrow) {
    Expect(reader, fread(&narrow, sizeof(narrow), 1, reader->stream) == 1);
    x = narrow;
  } else {
    Expect(reader, fread(&wide, sizeof(wide), 1, reader->stream) == 1);
    x = (double)wide;
  }
  Expect(reader, x == floor(x) && fabs(x) < 0x1p53);
  return Good(reader) ? (PetscInt64)x : 0;
}

static PetscInt ReadInteger(Reader *reader, Encoding encoding)
{
  const PetscInt64 n = ReadWide(reader, encoding);

  if (llabs(n) > INT32_MAX) GmshRefuse(reader->gmsh, "%s has a number beyond 2^31", reader->section);
  return Good(reader) ? (PetscInt)n : 0;
}

/* The number of a node or an element. In MSH 2.2 Gmsh lets those beyond 2^31 wrap around, but not in every section. */
static PetscInt64 ReadTag(Reader *reader)
{
  return reader->legacy ? (uint32_t)ReadWide(reader, AS_INT) : ReadWide(reader, AS_SIZE);
}

static void SkipIntegers(Reader *reader, PetscInt n)
{
  for (; n > 0 && Good(reader); n--) (void)ReadWide(reader, AS_INT);
}

static void SkipReals(Reader *reader, PetscInt n)
{
  for (; n > 0 && Good(reader); n--) (void)ReadReal(reader);
}

/* Every item takes two bytes or more, so no count can ask for memory out of proportion to the file. */
static PetscInt ReadCount(Reader *reader, Encoding encoding)
{
  const PetscInt n = ReadInteger(reader, encoding);

  Expect(reader, n >= 0);
  if (n > reader->nBytes / 2) GmshRefuse(reader->gmsh, "it is cut short in %s", reader->section);
  return Good(reader) ? n : 0;
}

static void ReadFormat(Reader *reader)
{
  const double version = ReadText(reader);
  PetscInt     size;

  if (version != 2.2 && version != 4.1)
    GmshRefuse(reader->gmsh, "its format is MSH %g; save it as 4.1 or 2.2", version);
  reader->legacy = version == 2.2;
  reader->binary = ReadInteger(reader, AS_TEXT) != 0;
  size           = ReadInteger(reader, AS_TEXT);
  reader->narrow = !reader->legacy && size == 4;
  if (size != 8 && !reader->narrow && reader->binary)
    GmshRefuse(reader->gmsh, "its numbers do not have 8 bytes; save it as text");
  if (reader->binary && ReadInteger(reader, AS_INT) != 1)
    GmshRefuse(reader->gmsh, "it has another machine's byte order; save it as text");
}

/* Keeps the names that are well formed, and leaves the stream where it was. */
static PetscErrorCode KeepNames(Reader *reader)
{
  const long  position = ftell(reader->stream);
  FathomGmsh *gmsh     = reader->gmsh;
  char        dim[16], group[16];

  PetscFunctionBegin;
  Expect(reader, fscanf(reader->stream, "%15s", dim) == 1);
  for (FathomGmshName name; fscanf(reader->stream, " %15[0-3] %15[-0-9] \"", dim, group) == 2;) {
    name            = (FathomGmshName){(int)strtol(dim, NULL, 10), (int)labs(strtol(group, NULL, 10)), ""};
    const int named = fscanf(reader->stream, "%255[^\"\r\n]", name.text);

    if (getc(reader->stream) != '"') break;
    if (named != 1 || !strncmp(name.text, "_part{", 6)) continue;
    PetscCall(PetscRealloc((gmsh->nNames + 1) * sizeof(name), &gmsh->names));
    gmsh->names[gmsh->nNames++] = name;
  }
  Expect(reader, !fseek(reader->stream, position, SEEK_SET));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  With Mesh.PartitionOldStyleMsh2 = 0, each partition's share of a group is a group of its own, named after the original.
  So are the borders between partitions, which are no part of it.
*/
static PetscErrorCode ReadNames(Reader *reader)
{
  char word[MAX_WORD];
  long number = 0, position = ftell(reader->stream);

  PetscFunctionBegin;
  PetscCall(KeepNames(reader));
  for (; ReadWord(reader, word) && strcmp(word, "$EndPhysicalNames") != 0; position = ftell(reader->stream)) {
    const char *const key = "}_physical{", *original = strstr(word, key);

    if (!strncmp(word, "\"_part{", 7))
      PetscCall(PetscHMapISet(reader->originals, (PetscInt)number,
                              original && !strchr(word, ',') ? (PetscInt)strtol(original + strlen(key), NULL, 10) : 0));
    number = strtol(word, NULL, 10);
  }
  Expect(reader, word[0] && !fseek(reader->stream, position, SEEK_SET));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes an entry of `groups` for an entity, whose n groups the caller fills in. */
static PetscErrorCode AddEntity(Reader *reader, int dim, PetscInt entity, PetscInt partition, PetscInt n,
                                PetscInt *groups[])
{
  const PetscInt place = reader->nGroups;

  PetscFunctionBegin;
  reader->nGroups += n + 2;
  if (reader->nGroups > reader->roomForGroups) {
    reader->roomForGroups = 2 * reader->nGroups;
    PetscCall(PetscRealloc(reader->roomForGroups * sizeof(PetscInt), &reader->groups));
  }
  PetscCall(PetscHMapISet(reader->entities[dim], entity, place));
  reader->groups[place]     = partition;
  reader->groups[place + 1] = n;
  *groups                   = &reader->groups[place + 2];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MSH 2.2 has entities only with Mesh.SaveTopology, and always as text. */
static PetscErrorCode ReadEntities(Reader *reader)
{
  const PetscBool binary = reader->binary;
  PetscInt        counts[4];

  PetscFunctionBegin;
  if (reader->legacy) reader->binary = PETSC_FALSE;
  for (int dim = 0; dim < 4; dim++) counts[dim] = ReadCount(reader, AS_SIZE);
  for (int dim = 0; dim < 4; dim++) {
    for (PetscInt e = 0; e < counts[dim] && Good(reader); e++) {
      const PetscInt entity = ReadInteger(reader, AS_INT);
      PetscInt       n, *groups = NULL;

      if (!reader->legacy) SkipReals(reader, dim ? 6 : 3);            /* its box */
      else if (dim) SkipIntegers(reader, ReadCount(reader, AS_SIZE)); /* its boundary */
      n = ReadCount(reader, AS_SIZE);
      PetscCall(AddEntity(reader, dim, entity, 0, n, &groups));
      for (PetscInt i = 0; i < n && Good(reader); i++) groups[i] = ReadInteger(reader, AS_INT);
      if (dim && !reader->legacy) SkipIntegers(reader, ReadCount(reader, AS_SIZE));
    }
  }
  reader->binary = binary;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A piece of an entity is in the groups of the whole. A border between pieces, which has fewer dimensions, is in none. */
static PetscErrorCode ReadPartitionedEntities(Reader *reader)
{
  PetscInt counts[4];

  PetscFunctionBegin;
  reader->nPartitions = ReadInteger(reader, AS_SIZE);
  for (PetscInt n = ReadCount(reader, AS_SIZE); n > 0 && Good(reader); n--) SkipIntegers(reader, 2); /* ghosts */
  for (int dim = 0; dim < 4; dim++) counts[dim] = ReadCount(reader, AS_SIZE);
  for (int dim = 0; dim < 4; dim++) {
    for (PetscInt e = 0; e < counts[dim] && Good(reader); e++) {
      const PetscInt entity = ReadInteger(reader, AS_INT), parentDim = ReadInteger(reader, AS_INT);
      const PetscInt parent = ReadInteger(reader, AS_INT), nPartitions = ReadCount(reader, AS_SIZE);
      const PetscInt partition = nPartitions ? ReadInteger(reader, AS_INT) : 0;
      PetscInt       place = -1, n, *groups = NULL;

      SkipIntegers(reader, nPartitions - 1);
      SkipReals(reader, dim ? 6 : 3);
      for (int list = 0; list < (dim ? 2 : 1); list++) SkipIntegers(reader, ReadCount(reader, AS_SIZE));
      if (parentDim == dim) PetscCall(PetscHMapIGet(reader->entities[dim], parent, &place));
      n = place < 0 ? 0 : reader->groups[place + 1];
      PetscCall(AddEntity(reader, dim, entity, nPartitions == 1 ? partition : 0, n, &groups));
      PetscCall(PetscArraycpy(groups, &reader->groups[place + 2], n));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The number of nodes or elements in a section, and of the blocks that they come in. */
static PetscInt ReadTotal(Reader *reader, PetscInt *nBlocks)
{
  PetscInt total;

  *nBlocks = reader->legacy ? 1 : ReadCount(reader, AS_SIZE);
  total    = ReadCount(reader, reader->legacy ? AS_TEXT : AS_SIZE);
  for (int i = 0; i < 2 && !reader->legacy; i++) (void)ReadTag(reader); /* the range of their numbers */
  return total;
}

/* A view that is appended to a file repeats its mesh, perhaps as text after binary, with a digit less. */
static PetscErrorCode ReadNode(Reader *reader, PetscInt64 number)
{
  FathomGmsh *gmsh = reader->gmsh;
  double     *x    = &gmsh->x[3 * (size_t)gmsh->nNodes];
  PetscInt    place;

  PetscFunctionBegin;
  for (int d = 0; d < 3; d++) x[d] = ReadReal(reader);
  Expect(reader, isfinite(x[0]) && isfinite(x[1]) && isfinite(x[2]));
  PetscCall(PetscFathomNodeMapGet(reader->nodes, number, &place));
  if (place < 0) PetscCall(PetscFathomNodeMapSet(reader->nodes, number, gmsh->nNodes++));
  for (int d = 0; d < 3 && place >= 0; d++) {
    const double *first = &gmsh->x[3 * (size_t)place];

    if (fabs(first[d] - x[d]) > 1e-14 * fabs(x[d]))
      GmshRefuse(gmsh, "the nodes at %s and %s both have the number %" PetscInt64_FMT, PlaceFormat(3, first).text,
                 PlaceFormat(3, x).text, number);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadLegacyNodes(Reader *reader, PetscInt n, PetscBool parametric)
{
  PetscFunctionBegin;
  for (; n > 0 && Good(reader); n--) {
    PetscInt dim;

    PetscCall(ReadNode(reader, ReadTag(reader)));
    if (!parametric) continue;
    dim = ReadInteger(reader, AS_INT);
    SkipIntegers(reader, 1); /* the entity */
    SkipReals(reader, dim < 3 ? dim : 0);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadNodes(Reader *reader, PetscBool parametric)
{
  PetscInt    nBlocks, left = ReadTotal(reader, &nBlocks);
  PetscInt64 *numbers;

  PetscFunctionBegin;
  PetscCall(PetscRealloc(3 * sizeof(double) * ((size_t)reader->gmsh->nNodes + left + 1), &reader->gmsh->x));
  if (reader->legacy) {
    PetscCall(ReadLegacyNodes(reader, left, parametric));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscCalloc1(left, &numbers));
  for (PetscInt block = 0; block < nBlocks && Good(reader); block++) {
    const PetscInt dim = ReadInteger(reader, AS_INT);
    PetscInt       nParameters, n;

    SkipIntegers(reader, 1); /* the entity */
    nParameters = ReadInteger(reader, AS_INT) ? dim : 0;
    n           = ReadCount(reader, AS_SIZE);
    Expect(reader, n <= left);
    for (PetscInt i = 0; i < n && Good(reader); i++) numbers[i] = ReadTag(reader);
    for (PetscInt i = 0; i < n && Good(reader); i++, left--) {
      PetscCall(ReadNode(reader, numbers[i]));
      SkipReals(reader, nParameters);
    }
  }
  Expect(reader, left == 0);
  PetscCall(PetscFree(numbers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const FathomGmshType *ReadType(Reader *reader)
{
  const PetscInt code = ReadInteger(reader, AS_INT);

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++) {
    if (types[i].code == code) return &types[i];
  }
  GmshRefuse(reader->gmsh,
             "it has elements of type %" PetscInt_FMT "; cells must be triangles, quadrilaterals or hexahedra of "
             "order 1 to 5, or tetrahedra of order 1 to 3, and complete above order 2",
             code);
  return types;
}

/* Reads an element's nodes. A group's sign only tells how its entity is oriented. */
static PetscErrorCode AddElement(Reader *reader, const FathomGmshType *type, PetscInt partition, PetscInt nGroups,
                                 const PetscInt groups[])
{
  FathomGmshElement *entries;
  PetscInt          *nodes;

  PetscFunctionBegin;
  if (partition > 0) reader->partition = !reader->partition || reader->partition == partition ? partition : -1;
  PetscCall(PetscSegBufferGetInts(reader->gmsh->storage, type->nNodes, &nodes));
  for (int i = 0; i < type->nNodes && Good(reader); i++) {
    const PetscInt64 number = ReadTag(reader);

    PetscCall(PetscFathomNodeMapGet(reader->nodes, number, &nodes[i]));
    if (feof(reader->stream)) Expect(reader, PETSC_FALSE);
    if (nodes[i] < 0) GmshRefuse(reader->gmsh, "an element has the unknown node %" PetscInt64_FMT, number);
    for (int j = 0; j < i; j++) {
      if (nodes[j] == nodes[i]) GmshRefuse(reader->gmsh, "an element has node %" PetscInt64_FMT " twice", number);
    }
  }
  PetscCall(PetscSegBufferGet(reader->elements, PetscMax(nGroups, 1), &entries));
  for (PetscInt g = 0; g < PetscMax(nGroups, 1); g++)
    entries[g] = (FathomGmshElement){type, nodes, nGroups ? PetscAbsInt(groups[g]) : 0};
  reader->gmsh->nElements += PetscMax(nGroups, 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The tags are a physical group, an entity, a count of partitions, the element's own, and those that have it as a ghost. */
static PetscErrorCode ReadLegacyElement(Reader *reader, const FathomGmshType *type, PetscInt nTags)
{
  PetscInt tags[4] = {0}, place = -1;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < PetscMin(nTags, 4); i++) tags[i] = ReadInteger(reader, AS_INT);
  SkipIntegers(reader, nTags - 4);
  reader->nPartitions = PetscMax(reader->nPartitions, PetscMax(tags[2], tags[3]));
  /* With Mesh.SaveAll, only the entity can tell the groups. */
  if (!tags[0]) PetscCall(PetscHMapIGet(reader->entities[type->dim], tags[1], &place));
  PetscCall(PetscHMapIGetWithDefault(reader->originals, tags[0], tags[0], &tags[0]));
  if (place < 0) PetscCall(AddElement(reader, type, tags[3], 1, tags));
  else PetscCall(AddElement(reader, type, tags[3], reader->groups[place + 1], &reader->groups[place + 2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Binary elements come in runs with a common header. */
static PetscErrorCode ReadLegacyElements(Reader *reader)
{
  const FathomGmshType *type = NULL;
  PetscInt              nBlocks, run = 0, nTags = 0;

  PetscFunctionBegin;
  for (PetscInt left = ReadTotal(reader, &nBlocks); left > 0 && Good(reader); left--, run--) {
    if (!reader->binary) (void)ReadTag(reader);
    if (!run) {
      type  = ReadType(reader);
      run   = reader->binary ? ReadCount(reader, AS_INT) : 1;
      nTags = ReadCount(reader, AS_INT);
      Expect(reader, run > 0 && run <= left);
    }
    if (reader->binary) (void)ReadTag(reader);
    PetscCall(ReadLegacyElement(reader, type, nTags));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadElements(Reader *reader)
{
  PetscInt nBlocks, left = ReadTotal(reader, &nBlocks);

  PetscFunctionBegin;
  for (PetscInt block = 0; block < nBlocks && Good(reader); block++) {
    const PetscInt        none[2] = {0, 0}, dim = ReadInteger(reader, AS_INT), entity = ReadInteger(reader, AS_INT);
    const FathomGmshType *type = ReadType(reader);
    const PetscInt       *entry;
    PetscInt              n = ReadCount(reader, AS_SIZE), place;

    PetscCall(PetscHMapIGet(reader->entities[type->dim], entity, &place));
    /* The ghosts of a partition are in an entity that no list has. */
    Expect(reader, dim == type->dim && n <= left && (place >= 0 || !reader->groups || reader->nPartitions));
    entry = place >= 0 ? &reader->groups[place] : none;
    for (; n > 0 && Good(reader); n--, left--) {
      (void)ReadTag(reader);
      PetscCall(AddElement(reader, type, entry[0], entry[1], entry + 2));
    }
  }
  Expect(reader, left == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The nodes that one entity copies from another. They may be nodes that the file leaves out. */
static PetscErrorCode ReadLink(Reader *reader)
{
  FathomGmsh    *gmsh = reader->gmsh;
  const PetscInt dim = ReadInteger(reader, AS_INT), entity = ReadInteger(reader, AS_INT);
  double         shift[3] = {0};
  PetscBool      first    = PETSC_TRUE;

  PetscFunctionBegin;
  SkipIntegers(reader, 1); /* the other entity */
  if (!reader->legacy) SkipReals(reader, ReadCount(reader, AS_SIZE));
  else {
    const long position = ftell(reader->stream);
    char       word[MAX_WORD];

    if (ReadWord(reader, word) && !strcmp(word, "Affine")) SkipReals(reader, 16);
    else Expect(reader, !fseek(reader->stream, position, SEEK_SET));
  }
  for (PetscInt n = ReadCount(reader, AS_SIZE); n > 0 && Good(reader); n--) {
    FathomGmshPair *entry;
    PetscInt        pair[2];
    double          length = 0, change = 0;

    for (int k = 0; k < 2; k++) PetscCall(PetscFathomNodeMapGet(reader->nodes, ReadTag(reader), &pair[k]));
    if (pair[0] < 0 || pair[1] < 0) continue;
    PetscCall(PetscSegBufferGet(reader->pairs, 1, &entry));
    *entry = (FathomGmshPair){pair[0], pair[1], dim, entity};
    gmsh->nPairs++;
    for (int d = 0; d < 3; d++) {
      const double step = gmsh->x[3 * (size_t)pair[0] + d] - gmsh->x[3 * (size_t)pair[1] + d];

      if (first) shift[d] = step;
      length += fabs(step);
      change += fabs(step - shift[d]);
    }
    first = PETSC_FALSE;
    if (change > 1e-4 * length) gmsh->turned = PETSC_TRUE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In MSH 2.2 this section is always text. */
static PetscErrorCode ReadPeriodic(Reader *reader)
{
  const PetscBool binary = reader->binary;

  PetscFunctionBegin;
  if (reader->legacy) reader->binary = PETSC_FALSE;
  for (PetscInt n = ReadCount(reader, AS_SIZE); n > 0 && Good(reader); n--) PetscCall(ReadLink(reader));
  reader->binary = binary;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool In(const Reader *reader, const char section[])
{
  return !strcmp(reader->section, section);
}

/* A section that comes again adds to the mesh. */
static PetscErrorCode ReadSections(Reader *reader, PetscBool periodic)
{
  FathomGmsh *gmsh      = reader->gmsh;
  PetscBool   hasFormat = PETSC_FALSE;

  PetscFunctionBegin;
  while (Good(reader) && ReadWord(reader, reader->section)) {
    char      word[MAX_WORD], end[MAX_WORD + 4];
    PetscBool skipped = PETSC_FALSE, closed;

    if (In(reader, "\xef\xbb\xbf$MeshFormat")) PetscCall(PetscStrncpy(reader->section, "$MeshFormat", MAX_WORD));
    if (In(reader, "$MeshFormat")) {
      ReadFormat(reader);
      hasFormat = PETSC_TRUE;
    } else if (!hasFormat && !In(reader, "$Comments")) break;
    else if (reader->section[0] != '$') GmshRefuse(gmsh, "it has text outside its sections");
    else if (In(reader, "$PhysicalNames")) PetscCall(ReadNames(reader));
    else if (In(reader, "$Entities")) PetscCall(ReadEntities(reader));
    else if (In(reader, "$PartitionedEntities")) PetscCall(ReadPartitionedEntities(reader));
    else if (In(reader, "$Nodes") || In(reader, "$ParametricNodes"))
      PetscCall(ReadNodes(reader, !In(reader, "$Nodes")));
    else if (In(reader, "$Elements")) PetscCall(reader->legacy ? ReadLegacyElements(reader) : ReadElements(reader));
    else if (In(reader, "$Periodic") && periodic) PetscCall(ReadPeriodic(reader));
    else skipped = PETSC_TRUE;
    PetscCall(PetscSNPrintf(end, sizeof(end), "$End%s", reader->section + 1));
    do closed = ReadWord(reader, word) && !strcmp(word, end);
    while (skipped && !closed && !feof(reader->stream) && !ferror(reader->stream));
    Expect(reader, closed);
  }
  if (!hasFormat) GmshRefuse(gmsh, "it does not start with $MeshFormat, as Gmsh's meshes do");
  if (!gmsh->nElements) GmshRefuse(gmsh, "it has no elements, or is cut short before them");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In MSH 2.2, nothing but its name may show that the first file of a split mesh is not the whole. */
static void CheckWhole(const Reader *reader, const char path[])
{
  const char *number = strrchr(path, '_');

  if (reader->partition > 0 && (reader->nPartitions > 1 || (number && !strncmp(number, "_1.", 3))))
    GmshRefuse(reader->gmsh,
               "it holds only partition %" PetscInt_FMT " of a mesh; save all in one file, with "
               "Mesh.PartitionSplitMeshFiles = 0",
               reader->partition);
}

PetscErrorCode GmshLoad(const char path[], PetscBool periodic, FathomGmsh *gmsh)
{
  Reader      reader = {.gmsh = gmsh};
  struct stat status;

  PetscFunctionBegin;
  if (!stat(path, &status) && !S_ISREG(status.st_mode)) GmshRefuse(gmsh, "it is not a regular file");
  else reader.stream = fopen(path, "rb");
  if (!reader.stream) {
    GmshRefuse(gmsh, "%s", strerror(errno));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  reader.nBytes = status.st_size;
  PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 1024, &gmsh->storage));
  PetscCall(PetscSegBufferCreate(sizeof(FathomGmshElement), 1024, &reader.elements));
  PetscCall(PetscSegBufferCreate(sizeof(*gmsh->pairs), 1024, &reader.pairs));
  PetscCall(PetscFathomNodeMapCreate(&reader.nodes));
  PetscCall(PetscHMapICreate(&reader.originals));
  for (int dim = 0; dim < 4; dim++) PetscCall(PetscHMapICreate(&reader.entities[dim]));
  PetscCall(ReadSections(&reader, periodic));
  CheckWhole(&reader, path);
  PetscCall(PetscSegBufferExtractAlloc(reader.elements, &gmsh->elements));
  PetscCall(PetscSegBufferExtractAlloc(reader.pairs, &gmsh->pairs));
  PetscCall(PetscSegBufferDestroy(&reader.elements));
  PetscCall(PetscSegBufferDestroy(&reader.pairs));
  PetscCall(PetscFathomNodeMapDestroy(&reader.nodes));
  PetscCall(PetscHMapIDestroy(&reader.originals));
  for (int dim = 0; dim < 4; dim++) PetscCall(PetscHMapIDestroy(&reader.entities[dim]));
  PetscCall(PetscFree(reader.groups));
  (void)fclose(reader.stream);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GmshReset(FathomGmsh *gmsh)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(gmsh->x));
  PetscCall(PetscFree(gmsh->elements));
  PetscCall(PetscFree(gmsh->pairs));
  PetscCall(PetscFree(gmsh->names));
  PetscCall(PetscSegBufferDestroy(&gmsh->storage));
  PetscFunctionReturn(PETSC_SUCCESS);
}
