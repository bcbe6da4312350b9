/* What the programs of a build are, by their names. */
#pragma once

#include <stdbool.h>

typedef enum {
    TOOL_UNKNOWN,
    TOOL_BUILDER,   /* make, ninja, cargo, cmake --build */
    TOOL_CONFIGURE, /* a configure script, or a build tool that only tries something out for one */
    TOOL_CMAKE,     /* in its other roles */
    TOOL_SHELL,
    TOOL_INTERPRETER, /* python, perl */
    TOOL_CHORE,       /* what surrounds the work of a rule: rm, mkdir, cmake -E */
    TOOL_COPIER,      /* a chore whose last word is its output: cp, touch */
    TOOL_WRAPPER,     /* runs the command in its arguments: env, libtool */
    TOOL_CACHE,       /* the same, unless it has the result: ccache */
    TOOL_DELEGATE,    /* has a server run it: sccache, distcc */
    TOOL_SCANNER,     /* finds the modules that the compile in its arguments needs */

    /* The toolchain. */
    TOOL_DRIVER, /* gcc, and all that take its options */
    TOOL_RUSTC,
    TOOL_ASSEMBLER,
    TOOL_LINKER,
    TOOL_ARCHIVER,
    TOOL_RANLIB,
} ToolClass;

static inline bool tool_is_toolchain(ToolClass class)
{
    return class >= TOOL_DRIVER;
}

/* The class of the program at PATH. It may have a version, and a target: TARGET-linux-gnu-g++-12. */
ToolClass tool_named(const char *path);

/* The program that a command comes down to. */
typedef struct {
    ToolClass class;
    const char *const *words; /* from its name on */
    ToolClass wrapper;        /* TOOL_WRAPPER, TOOL_CACHE or TOOL_DELEGATE if it is run through one */
    bool is_script;
} Tool;

/* Looks past interpreters to their scripts, and past wrappers to the toolchain. WORDS end with NULL, and are
 * at least one. DIRECTORY may be NULL. */
Tool tool_of_command(const char *const *words, const char *directory);
