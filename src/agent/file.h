/* A file that the agent writes. Everything here is async-signal-safe, and fails with minus the error number.
 *
 * The program may close or reuse any descriptor, so none is kept while the path will do: the file is opened
 * for a moment, and each use first checks that the descriptor still leads to it. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char path[PATH_MAX];
    uint64_t inode;
    long kept;          /* a descriptor for when the path no longer opens, or 0 */
    bool copies_blocks; /* its file system writes each change to a new block */
} OwnFile;

/* Both return a descriptor. The first creates the file if need be, and learns its inode. */
long file_create(OwnFile *file);
long file_open(const OwnFile *file);
void file_close(const OwnFile *file, long descriptor);

/* Call before the process may lose its way to the files created so far, or its right to open them. */
void file_keep_all_open(void);

/* Writes all or fails, and never raises SIGXFSZ. */
long file_write(const OwnFile *file, long descriptor, const void *bytes, size_t size, uint64_t offset);

/* Gives an unused range its blocks. Without them, a store through a mapping raises SIGBUS on a full disk. */
long file_allocate(const OwnFile *file, long descriptor, uint64_t offset, size_t size);

/* The first offset from OFFSET on that may hold data, or END if that comes sooner. It never fails. */
uint64_t file_skip_hole(const OwnFile *file, long descriptor, uint64_t offset, uint64_t end);

/* Maps a range shared, in place of what is at ADDRESS or anywhere if that is NULL. Returns its address.
 * Fails where a store could need a new block, and so raise SIGBUS, even after file_allocate. */
long file_map(const OwnFile *file, long descriptor, void *address, uint64_t offset, size_t size);
