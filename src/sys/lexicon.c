/* Collects the strings of the loaded binaries. */
#define PETSC_DESIRE_FEATURE_TEST_MACROS /* for dl_iterate_phdr() */
#include "src/sys/lexicon.h"
#include <dlfcn.h>
#include <link.h>

#define LONGEST_WORD 128

static inline PetscBool IsInWord(char c)
{
  return (PetscBool)((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
                     c == '%');
}

/* The sanitizer would object to the gaps between the strings. */
__attribute__((no_sanitize_address)) static PetscErrorCode AddSegment(const char bytes[], size_t size,
                                                                      FathomOrigin origin, PetscSegBuffer list)
{
  PetscFunctionBegin;
  for (size_t i = 0, start = 0; i < size; i++) {
    FathomWord *word;

    if (IsInWord(bytes[i])) continue;
    if (!bytes[i] && start && i > start + 1 && i < start + LONGEST_WORD) {
      PetscCall(PetscSegBufferGet(list, 1, &word));
      *word = (FathomWord){bytes + start, origin, (PetscBool)(bytes[start - 1] == '-')};
    }
    start = i + 1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddBinary(const struct dl_phdr_info *binary, PetscSegBuffer list)
{
  const PetscBool program = (PetscBool)!binary->dlpi_name[0];
  void           *handle  = dlopen(program ? NULL : binary->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
  const PetscBool uses    = (PetscBool)(handle && dlsym(handle, "PetscInitialize"));
  FathomOrigin    origin  = program ? FATHOM_FROM_PROGRAM : FATHOM_FROM_PETSC;
  PetscBool       apart   = PETSC_FALSE;

  PetscFunctionBegin;
  if (handle) (void)dlclose(handle);
  for (int k = 0; k < binary->dlpi_phnum; k++) {
    const ElfW(Phdr) *segment = &binary->dlpi_phdr[k];

    if (segment->p_type != PT_LOAD) continue;
    if ((uintptr_t)AddBinary - binary->dlpi_addr - segment->p_vaddr < segment->p_memsz) origin = FATHOM_FROM_FATHOM;
    if (segment->p_flags == PF_R && segment->p_offset) apart = PETSC_TRUE;
  }
  /* Some linkers put constants in the segment of the code. */
  for (int k = 0; uses && k < binary->dlpi_phnum; k++) {
    const ElfW(Phdr) *segment = &binary->dlpi_phdr[k];
    const char *bytes = (const char *)(binary->dlpi_addr + segment->p_vaddr); // NOLINT(performance-no-int-to-ptr)

    if (segment->p_type == PT_LOAD && (segment->p_flags == PF_R || (!apart && segment->p_flags == (PF_R | PF_X))))
      PetscCall(AddSegment(bytes, segment->p_filesz, origin, list));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* dlopen() must wait until the loader has released its list. */
static int Remember(struct dl_phdr_info *binary, PETSC_UNUSED size_t size, void *list)
{
  struct dl_phdr_info *copy;

  if (PetscSegBufferGet((PetscSegBuffer)list, 1, &copy)) return 1;
  *copy = (struct dl_phdr_info){.dlpi_addr  = binary->dlpi_addr,
                                .dlpi_name  = binary->dlpi_name,
                                .dlpi_phdr  = binary->dlpi_phdr,
                                .dlpi_phnum = binary->dlpi_phnum};
  return 0;
}

PetscErrorCode LexiconCreate(size_t *n, FathomWord *words[])
{
  PetscSegBuffer       loaded, list;
  struct dl_phdr_info *binaries;
  PetscCount           count;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferCreate(sizeof(*binaries), 128, &loaded));
  PetscCall(PetscSegBufferCreate(sizeof(FathomWord), 1 << 16, &list));
  PetscCheck(!dl_iterate_phdr(Remember, loaded), PETSC_COMM_SELF, PETSC_ERR_MEM, "Cannot list the loaded libraries");
  PetscCall(PetscSegBufferGetSize(loaded, &count));
  PetscCall(PetscSegBufferExtractInPlace(loaded, &binaries));
  for (PetscCount i = 0; i < count; i++) PetscCall(AddBinary(&binaries[i], list));
  PetscCall(PetscSegBufferGetSize(list, &count));
  *n = (size_t)count;
  PetscCall(PetscSegBufferExtractAlloc(list, words));
  PetscCall(PetscSegBufferDestroy(&list));
  PetscCall(PetscSegBufferDestroy(&loaded));
  PetscFunctionReturn(PETSC_SUCCESS);
}
