/* All that hotloop knows of an architecture, apart from its instructions.
 *
 * What reads files and profiles chooses the architecture at run time, from the file: it uses this descriptor,
 * and the InstructionSet of binary/. What runs on the host (the agent, counting, recording and measuring) is
 * chosen when hotloop is built: CMake compiles only the host's folders of those layers, and makes native/
 * another name for each, as in "arch/native/abi.h".
 *
 * To add an architecture, whose folders are named ARCH:
 *
 * To read its binaries and experiments, on any host
 *   1. Add it to arch/list.h.
 *   2. arch/ARCH/: define architecture_ARCH.
 *   3. binary/ARCH/: define instruction_set_ARCH, as binary/instruction_set.h describes.
 * To run on it
 *   4. CMakeLists.txt: choose it by the processor's name.
 *   5. arch/ARCH/abi.h: the constants that arch/host.h lists.
 *   6. unwind/ARCH/: unwind/registers.h.
 *   7. agent/ARCH/: agent/kernel.h and agent/patch.h.
 *   8. record/: unwind/calls.h and waits/syscalls.h; and the headers
 *      builds/ARCH/system_call.h and perf/ARCH/sampled_registers.h.
 *   9. machine/ARCH/: machine/burst.h and machine/sweep.h.
 * To count on it
 *  10. count/ARCH/, agent/count/ARCH/ and binary/ARCH/scan.h: what their layers include from native/. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *suffix;
    int vector_bits;
} NamedCore;

typedef struct {
    const char *name; /* for people, and in a profile */
    uint16_t elf_machine;

    struct {
        uint32_t absolute, jump_slot, glob_dat, relative, irelative;
    } relocations;

    /* Registers, by DWARF's numbers. */
    struct {
        unsigned count; /* of those that an unwinder follows */
        unsigned stack_pointer, return_address;
        int entry_cfa_offset; /* from the stack pointer to the CFA, at a function's first instruction */
    } unwind;

    const NamedCore *openblas_cores; /* the older ones that end the names of its kernels; ends with zeros */

    /* For advice. */
    struct {
        const char *native_option;    /* makes a compiler use all that its CPU has */
        const char *native_expansion; /* a pattern for how gcc records that; its first group is kept */
        const char *width_option;     /* followed by a number of bits, makes it use such vectors */
        const char *legacy_vectors;   /* the oldest vector instructions */
        const char *gromacs_simd[2];  /* GMX_SIMD for CPUs with vectors below 512 bits, and for the rest */
        const char *openblas_core[2]; /* OPENBLAS_CORETYPE, likewise */
    } words;
} Architecture;

/* These return NULL for one that hotloop does not know. NAME may be NULL. */
const Architecture *architecture_of_elf(unsigned machine);
const Architecture *architecture_named(const char *name);
