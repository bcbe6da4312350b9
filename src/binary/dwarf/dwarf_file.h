/* The DWARF of one ELF file, opened for libdw. Internal to this layer. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/dwarf/line_table.h"

typedef struct {
    Dwarf *dwarf;
    LineSections lines;
    Elf *elf;    /* what libdw reads: the sections that we use, inflated */
    void *bytes; /* of that */
    size_t size; /* of BYTES */
} DwarfFile;

/* ELF must outlive the result. Relative paths of .dwo files are taken from the directory that holds the file
 * ANCHOR, unless that is NULL. An error holds only the cause. */
DwarfFile *dwarf_file_open(Elf *elf, const char *anchor, GError **error);
void dwarf_file_free(DwarfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DwarfFile, dwarf_file_free)
