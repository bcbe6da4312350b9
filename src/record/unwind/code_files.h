/* The ELF files that other processes have mapped. Each is opened once, however many processes have it. */
#pragma once

#include "binary/elf/image.h"
#include "format/trace.h"
#include "unwind/unwind.h"

typedef struct {
    Image *image;
    TraceModule module; /* numbered from 1, in the order of opening. Any file is a TRACE_LIBRARY */
    GHashTable *rules;  /* those that have been looked up, by address */
} CodeFile;

/* The rule for ADDRESS in FILE. It is kept: a static executable has no index, so a search is linear. */
UnwindRule code_file_rule(const CodeFile *file, uint64_t address);

typedef struct CodeFiles CodeFiles;

CodeFiles *code_files_new(void);
void code_files_free(CodeFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeFiles, code_files_free)

/* The file that is now at PATH, which is as /proc/PID/maps has it; "[vdso]" is one too. NULL if it cannot be
 * read as ELF. It lasts as long as FILES. */
const CodeFile *code_files_open(CodeFiles *files, const char *path);

/* The file that has this module number. */
const CodeFile *code_files_numbered(const CodeFiles *files, uint32_t number);
