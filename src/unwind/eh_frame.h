/* The entries of .eh_frame, and the search table of .eh_frame_hdr.
 *
 * The bytes may be mapped in this process or read from a file, and are never trusted. Nothing here allocates
 * or locks: all of it is async-signal-safe. Results point into the bytes. */
#pragma once

#include <elf.h>

#include "format/cursor.h"

/* Bytes, and the address that the code which they describe knows them by. */
typedef struct {
    const uint8_t *data;
    size_t size;
    uint64_t address;
} EhBytes;

/* One module's unwind data. All zeros is a module that has none; with FRAMES alone, a search is linear. */
typedef struct {
    EhBytes frames; /* .eh_frame; may run on past its terminator, to the end of the segment */
    EhBytes header; /* .eh_frame_hdr */
    const uint8_t *index;
    size_t index_length;
} EhFrame;

/* A frame description entry, with what it inherits from its common information entry. */
typedef struct {
    uint64_t start, end; /* the code that it covers */
    uint64_t lsda;       /* the address of its exception table, or 0 */
    bool signal_frame;

    uint8_t pointer_encoding;
    uint64_t return_column;
    uint64_t code_alignment;
    int64_t data_alignment;
    Cursor initial_instructions, instructions;
} EhEntry;

/* Finds the unwind data of a module that is mapped in this process, BIAS above the addresses in its program
 * headers. Returns false, and leaves TABLE empty, if it has none. */
bool eh_frame_from_module(EhFrame *table, const Elf64_Phdr *segments, size_t count, uint64_t bias);

/* The same for the SIZE bytes of an ELF file at IMAGE. Addresses are the file's own. */
bool eh_frame_from_file(EhFrame *table, const Elf64_Phdr *segments, size_t count, const void *image,
                        size_t size);

/* For a mapped module without .eh_frame_hdr: finds .eh_frame through the section headers of its file, the
 * SIZE bytes at IMAGE. Returns false if there is none, or the file is not the one that is mapped. */
bool eh_frame_from_sections(EhFrame *table, const Elf64_Phdr *segments, size_t count, uint64_t bias,
                            const void *image, size_t size);

/* One row of a search table: distances from the table's header. */
typedef struct {
    int32_t start, entry;
} EhIndexRow;

/* Gives such a TABLE a search table, in ROWS. Returns how many it needs; nothing is done if ROOM is less. */
size_t eh_frame_make_index(EhFrame *table, EhIndexRow *rows, size_t room);

/* Finds the entry that covers ADDRESS. */
bool eh_frame_find(const EhFrame *table, uint64_t address, EhEntry *entry);

/* Gives each entry in turn, in no order of address, and skips those that are damaged or cover nothing.
 * *POSITION starts at 0. */
bool eh_frame_next(const EhFrame *table, size_t *position, EhEntry *entry);

/* Reads a pointer in a DW_EH_PE_* encoding from CURSOR, which lies within BYTES. An indirect pointer is not
 * followed. An encoding that makes no sense fails the cursor. */
uint64_t eh_frame_read_pointer(Cursor *cursor, uint8_t encoding, const EhBytes *bytes);
