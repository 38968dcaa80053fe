/* Loads a text file as UTF-8 with plain line ends, and reads decimal numbers. */
#include <errno.h>
#include <sys/stat.h>
#include "src/io/text.h"

#define TOO_LARGE "the file is larger than the limit of 1 GiB"

/* Leaves two spare bytes after the contents. Pipes have no size, so the buffer may have to grow. */
static PetscErrorCode ReadBytes(FILE *file, char *bytes[], size_t *n, const char *cause[])
{
  struct stat status;
  size_t      capacity = 4096;

  PetscFunctionBegin;
  if (!fstat(fileno(file), &status) && S_ISREG(status.st_mode)) capacity += (size_t)status.st_size;
  if (capacity > FATHOM_TEXT_MAX_BYTES + 4096) *cause = TOO_LARGE;
  for (*n = 0; !*cause && !feof(file); capacity = PetscMin(2 * capacity, FATHOM_TEXT_MAX_BYTES + 4096)) {
    PetscCall(PetscRealloc(capacity + 2, bytes));
    *n += fread(*bytes + *n, 1, capacity - *n, file);
    if (ferror(file)) *cause = strerror(errno);
    else if (*n > FATHOM_TEXT_MAX_BYTES) *cause = TOO_LARGE;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The place of the high byte in a unit of UTF-16, or -1 for another encoding. Without a mark, ASCII shows it by zeros. */
static int HighByte(const unsigned char bytes[], size_t n)
{
  for (int high = 0; high < 2 && n >= 2; high++) {
    if (bytes[high] == 0xFE && bytes[!high] == 0xFF) return high;
    if (!bytes[high] && bytes[!high]) return high;
  }
  return -1;
}

/* Surrogates are encoded one by one: they occur only in text that is skipped. */
static PetscErrorCode ConvertUTF16(int high, char *bytes[], size_t *n)
{
  const unsigned char *in     = (unsigned char *)*bytes;
  size_t               length = 0;
  char                *out;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(*n / 2 * 3 + 2, &out));
  for (size_t i = 0; i + 1 < *n; i += 2) {
    const unsigned unit = 256u * in[i + high] + in[i + !high];

    if (unit >= 0x800) {
      out[length++] = (char)(0xE0 | unit >> 12);
      out[length++] = (char)(0x80 | (unit >> 6 & 0x3F));
    } else if (unit >= 0x80) out[length++] = (char)(0xC0 | unit >> 6);
    out[length++] = (char)(unit < 0x80 ? unit : 0x80 | (unit & 0x3F));
  }
  PetscCall(PetscFree(*bytes));
  *bytes = out;
  *n     = length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Spells line ends, spaces and minus signs in one way each, in place. */
static void Normalize(char text[], size_t n)
{
  static const char *const spellings[][2] = {
    {"\r\r\n", "\n"},      {"\r\n", "\n"}, {"\r", "\n"}, {"\x1A", ""}, /* the end of a DOS file */
    {"\xEF\xBB\xBF", ""},                                              /* byte-order mark */
    {"\xE2\x80\x8B", ""},                                              /* zero-width space */
    {"\xC2\xA0", " "},                                                 /* no-break space */
    {"\xE2\x80\xAF", " "},                                             /* narrow no-break space */
    {"\xE2\x88\x92", "-"},                                             /* minus sign */
  };
  char *out = text;

  text[n] = '\0';
  for (const char *in = text; *in;) {
    size_t k = 0, nSpellings = (*in >= ' ' && *in <= '~') || *in == '\n' ? 0 : PETSC_STATIC_ARRAY_LENGTH(spellings);

    while (k < nSpellings && strncmp(in, spellings[k][0], strlen(spellings[k][0]))) k++;
    if (k == nSpellings) *out++ = *in++;
    else {
      in += strlen(spellings[k][0]);
      if (spellings[k][1][0]) *out++ = spellings[k][1][0];
    }
  }
  if (out > text && out[-1] != '\n') *out++ = '\n';
  *out = '\0';
}

PetscErrorCode FathomTextLoad(const char path[], char *text[], const char *cause[])
{
  FILE  *file = fopen(path, "rb");
  size_t n    = 0;
  int    high;

  PetscFunctionBegin;
  *text  = NULL;
  *cause = file ? NULL : strerror(errno);
  if (!file) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ReadBytes(file, text, &n, cause));
  (void)fclose(file);
  if (!*cause && (high = HighByte((unsigned char *)*text, n)) >= 0) {
    if (n % 2) *cause = "the file is cut off in the middle of a UTF-16 character";
    else PetscCall(ConvertUTF16(high, text, &n));
  }
  if (!*cause && memchr(*text, '\0', n)) *cause = "the file is not text in UTF-8 or UTF-16; save it as CSV";
  if (*cause) PetscCall(PetscFree(*text));
  else Normalize(*text, n);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static size_t CopyDigits(const char **in, const char *end, char **out)
{
  size_t n = 0;

  for (; *in < end && **in >= '0' && **in <= '9'; n++) *(*out)++ = *(*in)++;
  return n;
}

PetscBool FathomTextToNumber(FathomField field, FathomNumber *number)
{
  const char *in = field.start, *end = in + field.length, *first;
  char        plain[160], *out       = plain;
  size_t      nWhole, nFraction      = 0;
  long        exponent = 0;

  *number = (FathomNumber){0, 0, PETSC_FALSE};
  if (!field.length || field.length > sizeof(plain) - 32) return PETSC_FALSE;
  if (*in == '+' || *in == '-') *out++ = *in++;
  first  = in;
  nWhole = CopyDigits(&in, end, &out);
  if (in < end && (*in == '.' || *in == ',')) {
    number->mark    = *in++;
    nFraction       = CopyDigits(&in, end, &out);
    number->grouped = (PetscBool)(nFraction == 3 && nWhole >= 1 && nWhole <= 3 && *first != '0' && in == end);
  }
  if (!nFraction && (!nWhole || number->mark == ',')) return PETSC_FALSE;
  if (in < end && strchr("eEdD", *in)) {
    const int sign = ++in < end && *in == '-' ? -1 : 1;

    if (in < end && (*in == '+' || *in == '-')) in++;
    if (in == end) return PETSC_FALSE;
    for (; in < end && *in >= '0' && *in <= '9'; in++) exponent = PetscMin(10 * exponent + (*in - '0'), 99999);
    exponent *= sign;
  }
  if (in < end) return PETSC_FALSE;
  /* Without a decimal mark, strtod() reads it alike in every locale. */
  (void)snprintf(out, 32, "e%ld", exponent - (long)nFraction);
  number->value = strtod(plain, NULL);
  return (PetscBool)!PetscIsInfOrNanReal(number->value);
}
