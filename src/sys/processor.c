/* Ends a process whose processor lacks instructions that the kernels were compiled with.

   This file gets the kernels' -march, so the compiler's macros say what they may use, and its one function is compiled
   without. That runs as the library is loaded, ahead of the static initializers of the C++ files. The loader has no way
   to skip those, so the refusal cannot be an error code. */
#include <stdio.h>
#include <stdlib.h>

#ifdef __x86_64__

  #define TEXT(macro) #macro
  /* A macro that is not defined stays its own name. */
  #define REQUIRE(macro, name) missing = TEXT(macro)[0] == '1' && !__builtin_cpu_supports(name) ? (name) : missing

__attribute__((constructor(101), target("arch=x86-64,no-sse3,no-bmi,no-bmi2"))) static void CheckProcessor(void)
{
  const char *missing = NULL;

  __builtin_cpu_init();
  /* The last one that is missing is named, so the best known come last. */
  #if __GNUC__ >= 15
  REQUIRE(__AVX10_2__, "avx10.2");
  REQUIRE(__APX_F__, "apxf");
  #endif
  #if __GNUC__ >= 12
  REQUIRE(__AVX512FP16__, "avx512fp16");
  #endif
  #if __GNUC__ >= 11
  REQUIRE(__AVX512BF16__, "avx512bf16");
  REQUIRE(__AVXVNNI__, "avxvnni");
  REQUIRE(__F16C__, "f16c");
  REQUIRE(__LZCNT__, "lzcnt");
  REQUIRE(__MOVBE__, "movbe");
  #endif
  REQUIRE(__XOP__, "xop");
  REQUIRE(__FMA4__, "fma4");
  REQUIRE(__SSE4A__, "sse4a");
  REQUIRE(__GFNI__, "gfni");
  REQUIRE(__AVX512BITALG__, "avx512bitalg");
  REQUIRE(__AVX512VPOPCNTDQ__, "avx512vpopcntdq");
  REQUIRE(__AVX512VNNI__, "avx512vnni");
  REQUIRE(__AVX512IFMA__, "avx512ifma");
  REQUIRE(__AVX512VBMI2__, "avx512vbmi2");
  REQUIRE(__AVX512VBMI__, "avx512vbmi");
  REQUIRE(__AVX512CD__, "avx512cd");
  REQUIRE(__AVX512DQ__, "avx512dq");
  REQUIRE(__AVX512BW__, "avx512bw");
  REQUIRE(__AVX512VL__, "avx512vl");
  REQUIRE(__AVX512F__, "avx512f");
  REQUIRE(__BMI2__, "bmi2");
  REQUIRE(__BMI__, "bmi");
  REQUIRE(__FMA__, "fma");
  REQUIRE(__AVX2__, "avx2");
  REQUIRE(__AVX__, "avx");
  REQUIRE(__POPCNT__, "popcnt");
  REQUIRE(__SSE4_2__, "sse4.2");
  REQUIRE(__SSE4_1__, "sse4.1");
  REQUIRE(__SSSE3__, "ssse3");
  REQUIRE(__SSE3__, "sse3");
  if (!missing) return;
  (void)fprintf(stderr,
                "Fathom cannot run on this processor: it lacks the %s instructions.\n"
                "This libfathom was compiled for another processor. Build one on this machine, or one for all x86-64 "
                "machines with `make package` or -DFATHOM_NATIVE=OFF.\n",
                missing);
  (void)fflush(NULL);
  _Exit(EXIT_FAILURE); /* exit() would run the destructors of this library */
}

#endif
