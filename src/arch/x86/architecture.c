#include "arch/architecture.h"

#include "arch/list.h"
#include "arch/x86/abi.h"

_Static_assert((int)UNWIND_REGISTER_COUNT <= MOST_UNWIND_REGISTERS, "a CfiRow has room for them");

static const NamedCore OPENBLAS_CORES[] = {
    {"_KATMAI", 128},       {"_PRESCOTT", 128},
    {"_CORE2", 128},        {"_PENRYN", 128},
    {"_DUNNINGTON", 128},   {"_NEHALEM", 128},
    {"_ATOM", 128},         {"_OPTERON", 128},
    {"_OPTERON_SSE3", 128}, {"_BARCELONA", 128},
    {"_SANDYBRIDGE", 256},  {"_HASWELL", 256},
    {"_ZEN", 256},          {0},
};

const Architecture architecture_x86 = {
    .name = HOST_NAME,
    .elf_machine = HOST_ELF_MACHINE,
    .relocations = {R_X86_64_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_RELATIVE,
                    R_X86_64_IRELATIVE},
    .unwind = {UNWIND_REGISTER_COUNT, UNWIND_SP, UNWIND_PC, .entry_cfa_offset = -UNWIND_RETURN_OFFSET},
    /* A lane does two fused multiply-adds. */
    .openblas_cores = OPENBLAS_CORES,
    .words.native_option = "-march=native",
    .words.native_expansion = "(-march=\\S+) -mmmx(?: -m\\S+){20,}(?: --param[= ]l[12]-cache\\S+)+",
    .words.width_option = "-mprefer-vector-width=",
    .words.legacy_vectors = "128-bit SSE",
    .words.gromacs_simd = {"AVX2_256", "AVX_512"},
    .words.openblas_core = {"Haswell", "SkylakeX"},
};
