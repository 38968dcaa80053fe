/* Parses Gmsh's files. After a fault every read gives zero, and every loop ends. */
#include "src/io/gmsh.h"
#include "src/io/text.h"
#include <petsc/private/hashmapi.h>
#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#define MAX_WORD 64

/* Points, and lines, triangles, quadrilaterals, tetrahedra and hexahedra up to the third order. */
static const FathomGmshType types[] = {{15, 0, 1, 1},  {1, 1, 2, 2},   {8, 1, 2, 3},   {26, 1, 2, 4},  {2, 2, 3, 3},
                                       {9, 2, 3, 6},   {21, 2, 3, 10}, {3, 2, 4, 4},   {16, 2, 4, 8},  {10, 2, 4, 9},
                                       {36, 2, 4, 16}, {4, 3, 4, 4},   {11, 3, 4, 10}, {29, 3, 4, 20}, {5, 3, 8, 8},
                                       {17, 3, 8, 20}, {12, 3, 8, 27}, {92, 3, 8, 64}};

typedef struct {
  FathomGmsh    *gmsh;
  FILE          *stream;
  PetscInt64     nBytes;
  PetscBool      legacy, binary; /* legacy is MSH 2.2 */
  char           section[MAX_WORD];
  PetscHMapI     nodes;       /* from a node's number to its place */
  PetscHMapI     entities[4]; /* from an entity's number to its place in `groups` */
  PetscInt      *groups;      /* for each entity, the number of its groups and then those */
  PetscSegBuffer elements;
} Reader;

void FathomGmshRefuse(FathomGmsh *gmsh, const char format[], ...)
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
  if (feof(reader->stream)) FathomGmshRefuse(reader->gmsh, "it is cut short in %s", reader->section);
  else FathomGmshRefuse(reader->gmsh, "%s is damaged before byte %ld", reader->section, ftell(reader->stream));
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
  char         word[MAX_WORD];
  FathomNumber number = {0};
  const size_t length = ReadWord(reader, word);

  Expect(reader,
         length < MAX_WORD - 1 && FathomTextToNumber((FathomField){word, length}, &number) && number.mark != ',');
  return Good(reader) ? number.value : 0;
}

static double ReadReal(Reader *reader)
{
  double x = 0;

  if (!reader->binary) return ReadText(reader);
  Expect(reader, fread(&x, sizeof(x), 1, reader->stream) == 1);
  return Good(reader) ? x : 0;
}

typedef enum { AS_TEXT, AS_INT, AS_SIZE } Encoding; /* in a binary file */

static PetscInt ReadInteger(Reader *reader, Encoding encoding)
{
  int32_t  narrow = 0;
  uint64_t wide   = 0;
  double   x;

  if (!reader->binary || encoding == AS_TEXT) x = ReadText(reader);
  else if (encoding == AS_INT) {
    Expect(reader, fread(&narrow, sizeof(narrow), 1, reader->stream) == 1);
    x = narrow;
  } else {
    Expect(reader, fread(&wide, sizeof(wide), 1, reader->stream) == 1);
    x = (double)wide;
  }
  Expect(reader, x == floor(x));
  if (fabs(x) > INT32_MAX) FathomGmshRefuse(reader->gmsh, "%s has a number beyond 2^31", reader->section);
  return Good(reader) ? (PetscInt)x : 0;
}

/* Every item takes two bytes or more, so no count can ask for memory out of proportion to the file. */
static PetscInt ReadCount(Reader *reader, Encoding encoding)
{
  const PetscInt n = ReadInteger(reader, encoding);

  Expect(reader, n >= 0);
  if (n > reader->nBytes / 2) FathomGmshRefuse(reader->gmsh, "it is cut short in %s", reader->section);
  return Good(reader) ? n : 0;
}

static void ReadFormat(Reader *reader)
{
  const double version = ReadText(reader);

  if (version != 2.2 && version != 4.1)
    FathomGmshRefuse(reader->gmsh, "its format is MSH %g; save it as 4.1 or 2.2", version);
  reader->legacy = version == 2.2;
  reader->binary = ReadInteger(reader, AS_TEXT) != 0;
  if (ReadInteger(reader, AS_TEXT) != sizeof(double) && reader->binary)
    FathomGmshRefuse(reader->gmsh, "its numbers do not have 8 bytes; save it as text");
  if (reader->binary && ReadInteger(reader, AS_INT) != 1)
    FathomGmshRefuse(reader->gmsh, "it has another machine's byte order; save it as text");
}

static PetscErrorCode ReadEntities(Reader *reader)
{
  PetscSegBuffer list;
  PetscInt       counts[4], size = 0, *entry;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 256, &list));
  for (int dim = 0; dim < 4; dim++) counts[dim] = ReadCount(reader, AS_SIZE);
  for (int dim = 0; dim < 4; dim++) {
    for (PetscInt e = 0; e < counts[dim] && Good(reader); e++) {
      PetscInt n;

      PetscCall(PetscHMapISet(reader->entities[dim], ReadInteger(reader, AS_INT), size));
      for (int i = 0; i < (dim ? 6 : 3); i++) (void)ReadReal(reader); /* its box */
      n = ReadCount(reader, AS_SIZE);
      PetscCall(PetscSegBufferGetInts(list, n + 1, &entry));
      size += n + 1;
      entry[0] = n;
      for (PetscInt i = 1; i <= n && Good(reader); i++) entry[i] = ReadInteger(reader, AS_INT);
      for (n = dim ? ReadCount(reader, AS_SIZE) : 0; n > 0 && Good(reader); n--)
        (void)ReadInteger(reader, AS_INT); /* its boundary */
    }
  }
  PetscCall(PetscSegBufferExtractAlloc(list, &reader->groups));
  PetscCall(PetscSegBufferDestroy(&list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The number of nodes or elements in a section, and of the blocks that they come in. */
static PetscInt ReadTotal(Reader *reader, PetscInt *nBlocks)
{
  PetscInt total;

  *nBlocks = reader->legacy ? 1 : ReadCount(reader, AS_SIZE);
  total    = ReadCount(reader, reader->legacy ? AS_TEXT : AS_SIZE);
  for (int i = 0; i < 2 && !reader->legacy; i++) (void)ReadInteger(reader, AS_SIZE); /* the range of their numbers */
  return total;
}

static PetscErrorCode NameNode(Reader *reader, PetscInt place)
{
  const PetscInt number = ReadInteger(reader, reader->legacy ? AS_INT : AS_SIZE);
  PetscBool      fresh;

  PetscFunctionBegin;
  PetscCall(PetscHMapIQuerySet(reader->nodes, number, place, &fresh));
  if (!fresh) FathomGmshRefuse(reader->gmsh, "two nodes have the number %" PetscInt_FMT, number);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadNodes(Reader *reader)
{
  FathomGmsh *gmsh = reader->gmsh;
  PetscInt    nBlocks, first = 0;

  PetscFunctionBegin;
  gmsh->nNodes = ReadTotal(reader, &nBlocks);
  PetscCall(PetscMalloc1(3 * (size_t)gmsh->nNodes + 1, &gmsh->x));
  for (PetscInt block = 0; block < nBlocks && Good(reader); block++) {
    PetscInt n = gmsh->nNodes, nParameters = 0;

    if (!reader->legacy) {
      const PetscInt dim = ReadInteger(reader, AS_INT);

      (void)ReadInteger(reader, AS_INT); /* the entity */
      if (ReadInteger(reader, AS_INT)) nParameters = dim;
      n = ReadCount(reader, AS_SIZE);
      Expect(reader, n <= gmsh->nNodes - first);
      for (PetscInt i = 0; i < n && Good(reader); i++) PetscCall(NameNode(reader, first + i));
    }
    for (; n > 0 && Good(reader); n--, first++) {
      double *x = &gmsh->x[3 * (size_t)first];

      if (reader->legacy) PetscCall(NameNode(reader, first));
      for (int d = 0; d < 3; d++) x[d] = ReadReal(reader);
      Expect(reader, isfinite(x[0]) && isfinite(x[1]) && isfinite(x[2]));
      for (PetscInt i = 0; i < nParameters && Good(reader); i++) (void)ReadReal(reader);
    }
  }
  Expect(reader, first == gmsh->nNodes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const FathomGmshType *ReadType(Reader *reader)
{
  const PetscInt code = ReadInteger(reader, AS_INT);

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++) {
    if (types[i].code == code) return &types[i];
  }
  FathomGmshRefuse(reader->gmsh,
                   "it has elements of type %" PetscInt_FMT "; cells must be triangles, quadrilaterals, tetrahedra or "
                   "hexahedra, of order 1 to 3",
                   code);
  return types;
}

/* Reads an element's nodes. A group's sign only tells how its entity is oriented. */
static PetscErrorCode AddElement(Reader *reader, const FathomGmshType *type, PetscInt nGroups, const PetscInt groups[])
{
  FathomGmshElement *entries;
  PetscInt          *nodes;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGetInts(reader->gmsh->storage, type->nNodes, &nodes));
  for (int i = 0; i < type->nNodes && Good(reader); i++) {
    const PetscInt number = ReadInteger(reader, reader->legacy ? AS_INT : AS_SIZE);

    PetscCall(PetscHMapIGet(reader->nodes, number, &nodes[i]));
    if (feof(reader->stream)) Expect(reader, PETSC_FALSE);
    if (nodes[i] < 0) FathomGmshRefuse(reader->gmsh, "an element has the unknown node %" PetscInt_FMT, number);
    for (int j = 0; j < i; j++) {
      if (nodes[j] == nodes[i]) FathomGmshRefuse(reader->gmsh, "an element has node %" PetscInt_FMT " twice", number);
    }
  }
  PetscCall(PetscSegBufferGet(reader->elements, PetscMax(nGroups, 1), &entries));
  for (PetscInt g = 0; g < PetscMax(nGroups, 1); g++)
    entries[g] = (FathomGmshElement){type, nodes, nGroups ? PetscAbsInt(groups[g]) : 0};
  reader->gmsh->nElements += PetscMax(nGroups, 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of an element's tags only the first is a physical group. Binary elements come in runs with a common header. */
static PetscErrorCode ReadLegacyElements(Reader *reader)
{
  const FathomGmshType *type = NULL;
  PetscInt              nBlocks, run = 0, nTags = 0;

  PetscFunctionBegin;
  for (PetscInt left = ReadTotal(reader, &nBlocks); left > 0 && Good(reader); left--, run--) {
    PetscInt group;

    if (!reader->binary) (void)ReadInteger(reader, AS_INT); /* its number */
    if (!run) {
      type  = ReadType(reader);
      run   = reader->binary ? ReadCount(reader, AS_INT) : 1;
      nTags = ReadCount(reader, AS_INT);
      Expect(reader, run > 0 && run <= left);
    }
    if (reader->binary) (void)ReadInteger(reader, AS_INT);
    group = nTags ? ReadInteger(reader, AS_INT) : 0;
    for (PetscInt i = 1; i < nTags && Good(reader); i++) (void)ReadInteger(reader, AS_INT);
    PetscCall(AddElement(reader, type, 1, &group));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadElements(Reader *reader)
{
  PetscInt nBlocks, left = ReadTotal(reader, &nBlocks);

  PetscFunctionBegin;
  for (PetscInt block = 0; block < nBlocks && Good(reader); block++) {
    const PetscInt        none = 0, dim = ReadInteger(reader, AS_INT), entity = ReadInteger(reader, AS_INT);
    const FathomGmshType *type = ReadType(reader);
    const PetscInt       *groups;
    PetscInt              n = ReadCount(reader, AS_SIZE), place;

    PetscCall(PetscHMapIGet(reader->entities[type->dim], entity, &place));
    Expect(reader, dim == type->dim && n <= left && (place >= 0 || !reader->groups));
    groups = place >= 0 ? &reader->groups[place] : &none;
    for (; n > 0 && Good(reader); n--, left--) {
      (void)ReadInteger(reader, AS_SIZE); /* its number */
      PetscCall(AddElement(reader, type, groups[0], groups + 1));
    }
  }
  Expect(reader, left == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool In(const Reader *reader, const char section[])
{
  return !strcmp(reader->section, section);
}

static PetscErrorCode ReadSections(Reader *reader)
{
  FathomGmsh *gmsh      = reader->gmsh;
  PetscBool   hasFormat = PETSC_FALSE;

  PetscFunctionBegin;
  while (Good(reader) && ReadWord(reader, reader->section)) {
    char      word[MAX_WORD], end[MAX_WORD + 4];
    PetscBool skipped = PETSC_FALSE, closed;

    if (In(reader, "$MeshFormat")) {
      ReadFormat(reader);
      hasFormat = PETSC_TRUE;
    } else if (!hasFormat && !In(reader, "$Comments")) break;
    else if (reader->section[0] != '$') FathomGmshRefuse(gmsh, "it has text outside its sections");
    else if (In(reader, "$PartitionedEntities")) FathomGmshRefuse(gmsh, "it is partitioned; save it whole");
    else if (In(reader, "$Entities") && !reader->groups) PetscCall(ReadEntities(reader));
    else if (In(reader, "$Nodes") && !gmsh->x) PetscCall(ReadNodes(reader));
    else if (In(reader, "$Elements") && !gmsh->nElements)
      PetscCall(reader->legacy ? ReadLegacyElements(reader) : ReadElements(reader));
    else if (In(reader, "$Entities") || In(reader, "$Nodes") || In(reader, "$Elements"))
      FathomGmshRefuse(gmsh, "it has %s twice", reader->section);
    else skipped = PETSC_TRUE;
    if (In(reader, "$Periodic")) gmsh->periodic = PETSC_TRUE;
    PetscCall(PetscSNPrintf(end, sizeof(end), "$End%s", reader->section + 1));
    do closed = ReadWord(reader, word) && !strcmp(word, end);
    while (skipped && !closed && !feof(reader->stream) && !ferror(reader->stream));
    Expect(reader, closed);
  }
  if (!hasFormat) FathomGmshRefuse(gmsh, "it does not start with $MeshFormat, as Gmsh's meshes do");
  if (!gmsh->nElements) FathomGmshRefuse(gmsh, "it has no elements, or is cut short before them");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomGmshLoad(const char path[], FathomGmsh *gmsh)
{
  Reader      reader = {.gmsh = gmsh};
  struct stat status;

  PetscFunctionBegin;
  if (!stat(path, &status) && !S_ISREG(status.st_mode)) FathomGmshRefuse(gmsh, "it is not a regular file");
  else reader.stream = fopen(path, "rb");
  if (!reader.stream) {
    FathomGmshRefuse(gmsh, "%s", strerror(errno));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  reader.nBytes = status.st_size;
  PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 1024, &gmsh->storage));
  PetscCall(PetscSegBufferCreate(sizeof(FathomGmshElement), 1024, &reader.elements));
  PetscCall(PetscHMapICreate(&reader.nodes));
  for (int dim = 0; dim < 4; dim++) PetscCall(PetscHMapICreate(&reader.entities[dim]));
  PetscCall(ReadSections(&reader));
  PetscCall(PetscSegBufferExtractAlloc(reader.elements, &gmsh->elements));
  PetscCall(PetscSegBufferDestroy(&reader.elements));
  PetscCall(PetscHMapIDestroy(&reader.nodes));
  for (int dim = 0; dim < 4; dim++) PetscCall(PetscHMapIDestroy(&reader.entities[dim]));
  PetscCall(PetscFree(reader.groups));
  (void)fclose(reader.stream);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomGmshReset(FathomGmsh *gmsh)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(gmsh->x));
  PetscCall(PetscFree(gmsh->elements));
  PetscCall(PetscSegBufferDestroy(&gmsh->storage));
  PetscFunctionReturn(PETSC_SUCCESS);
}
