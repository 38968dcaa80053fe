/* Loads a text file with plain line ends, and reads decimal numbers. */
#include <errno.h>
#include <iconv.h>
#include <langinfo.h>
#include <sys/stat.h>
#include "src/io/table.h"

#define MAX_BYTES ((size_t)1 << 30)

static PetscErrorCode Decode(const char encoding[], char *bytes[], size_t *n, const char **cause)
{
  const iconv_t converter = iconv_open("UTF-8", encoding);
  size_t        room      = 3 * *n;
  char         *raw = *bytes, *in = raw, *out;

  PetscFunctionBegin;
  if ((intptr_t)converter == -1) *cause = "the encoding is unknown; `iconv -l` lists the names";
  if (*cause) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(room + 2, bytes));
  out = *bytes;
  if (iconv(converter, &in, n, &out, &room) == (size_t)-1) *cause = "the file is cut off, or not in the given encoding";
  *n = (size_t)(out - *bytes);
  (void)iconv_close(converter);
  PetscCall(PetscFree(raw));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Spells line ends, spaces, signs and brackets in one way each, in place. Invisible marks and escapes go. */
static void Normalize(char text[], size_t n)
{
  static const char *const spellings[][2] = {{"\r\r\n", "\n"}, {"\r\n", "\n"},  {"\r", "\n"},    {"\x1A", ""},
                                             {"\x1B", "?"},    {"\uFEFF", ""},  {"\u200B", ""},  {"\u00A0", " "},
                                             {"\u202F", " "},  {"\u2212", "-"}, {"\uFF08", "("}, {"\uFF09", ")"}};
  char                    *out            = text;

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

PetscErrorCode TextLoad(const char path[], const char encoding[], char *text[], const char **cause)
{
  struct stat  status;
  const size_t size = !stat(path, &status) && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
  FILE        *file = fopen(path, "rb");
  size_t       n    = 0;

  PetscFunctionBegin;
  *text  = NULL;
  *cause = file ? NULL : strerror(errno);
  if (!file) PetscFunctionReturn(PETSC_SUCCESS);
  /* Pipes have no size, so the buffer may have to grow. Normalize() needs two spare bytes. */
  for (size_t capacity = size + 4096; PetscMax(size, n) <= MAX_BYTES && !feof(file) && !ferror(file); capacity *= 2) {
    PetscCall(PetscRealloc(capacity + 2, text));
    n += fread(*text + n, 1, PetscMin(capacity, MAX_BYTES + 1) - n, file);
  }
  if (ferror(file)) *cause = strerror(errno);
  if (PetscMax(size, n) > MAX_BYTES) *cause = "the file is larger than the limit of 1 GiB";
  (void)fclose(file);
  /* A byte-order mark names the encoding, as the option does. */
  if (!encoding[0] && n > 1 && (!memcmp(*text, "\xFF\xFE", 2) || !memcmp(*text, "\xFE\xFF", 2))) encoding = "UTF-16";
  if (!*cause && encoding[0]) PetscCall(Decode(encoding, text, &n, cause));
  if (*cause || !*text || memchr(*text, '\0', n)) PetscCall(PetscFree(*text));
  else Normalize(*text, n);
  PetscFunctionReturn(PETSC_SUCCESS);
}

FathomCell TextToCell(FathomField text)
{
  FathomCell cell       = {.text = text};
  char       plain[129] = "", *end, *digits, *mark;

  if (!text.length || text.length >= sizeof(plain)) return cell;
  memcpy(plain, text.start, text.length);
  if (plain[strspn(plain, "0123456789+-.,eEdD")] || plain[text.length - 1] == ',') return cell;
  if ((end = strpbrk(plain, "dD"))) *end = 'e';
  if ((mark = strpbrk(plain, ".,"))) {
    digits       = plain + strspn(plain, "+-");
    cell.mark    = (unsigned char)*mark;
    cell.grouped = *digits > '0' && mark - digits <= 3 && strspn(mark + 1, "0123456789") == 3 && !mark[4];
    *mark        = *nl_langinfo(RADIXCHAR);
  }
  cell.value    = strtod(plain, &end);
  cell.isNumber = !*end && !PetscIsInfOrNanReal(cell.value);
  return cell;
}
