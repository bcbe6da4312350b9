/* Which code another process has at which address. A file is opened when an address first falls in it. */
#pragma once

#include <sys/types.h>

#include "record/unwind/code_files.h"

typedef struct AddressSpace AddressSpace;

/* An empty one. FILES must outlast it. */
AddressSpace *address_space_new(CodeFiles *files);
void address_space_free(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_free)

/* What a fork makes of SPACE. */
AddressSpace *address_space_copy(const AddressSpace *space);

/* Replaces all with what /proc/PID/maps says now. False, and nothing changes, if that cannot be read. */
bool address_space_read(AddressSpace *space, pid_t pid);

/* Notes that the bytes of PATH from OFFSET on are executable from START up to END, whatever was there. */
void address_space_map(AddressSpace *space, uint64_t start, uint64_t end, uint64_t offset, const char *path);

typedef struct {
    bool is_code;
    const CodeFile *file; /* NULL for generated code, and for a file that cannot be read */
    uint64_t address;     /* in that file; without one, in the process */
} CodePlace;

CodePlace address_space_find(AddressSpace *space, uint64_t address);
