/* The one list of the architectures. No other file outside their folders names one. */
#pragma once

/* By the names of their folders. */
#define FOR_EACH_ARCHITECTURE(DO) DO(x86)

/* The most that any of them has in its DWARF columns, up to the last that an unwinder follows. */
enum { MOST_UNWIND_REGISTERS = 17 };

/* As patterns: the suffixes with which glibc tells apart its versions of a function for different CPUs. */
#define LIBC_VARIANTS "(sse|ssse|avx|evex|erms)"
#define LIBM_VARIANTS "(fma4?|avx2?|sse2)"
