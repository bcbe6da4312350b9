/* What a file that is about to be executed would make of the agent. Safe in a child of vfork. */
#pragma once

typedef enum {
    PROGRAM_MISSING,   /* or is nothing that the kernel runs */
    PROGRAM_GLIBC,     /* loads it */
    PROGRAM_FOREIGN,   /* has a loader that heeds LD_PRELOAD but cannot load it: musl's, or a 32-bit one */
    PROGRAM_UNTOUCHED, /* ignores LD_PRELOAD, as static and set-uid programs do; or cannot be told */
} ProgramKind;

/* PATH starts at the descriptor DIRECTORY. A script is of its interpreter's kind. */
ProgramKind program_kind(int directory, const char *path);
