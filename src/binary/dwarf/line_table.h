/* One unit's table in .debug_line, of DWARF 2 to 5. Internal to this layer. */
#pragma once

#include "binary/elf/image.h"

typedef struct {
    Cursor lines, strings, line_strings; /* .debug_line, .debug_str, .debug_line_str */
} LineSections;

enum { LINE_MD5_SIZE = 16 };

/* These point into the sections, and each may be NULL. */
typedef struct {
    const char *directory; /* NULL for the compiler's own */
    const char *name;
    const uint8_t *md5;
} LineFile;

typedef struct {
    uint64_t address;
    uint32_t file;
    int line, column;
} LineRow;

typedef struct {
    GArray *files;     /* of LineFile, by the numbers that rows and DIEs use */
    GArray *rows;      /* of LineRow */
    GArray *sequences; /* of Range, each owned by a run of rows */
    bool damaged;      /* then it holds what came before the damage */
} LineTable;

/* Reads the table at OFFSET, without the sequences that are outside IMAGE's code. */
LineTable *line_table_read(const LineSections *sections, uint64_t offset, const Image *image);
void line_table_free(LineTable *table);

/* The row in force at ADDRESS, or NULL. */
const LineRow *line_table_row_at(const LineTable *table, uint64_t address);

/* The first of the rows that share its address. At a function's entry, that is the line which opens it. */
const LineRow *line_table_first_row_at(const LineTable *table, uint64_t address);

/* Folded functions may each keep a sequence at ADDRESS, of which the first is in force. Whether the function
 * that is declared at LINE has one of the others. */
bool line_table_hides(const LineTable *table, uint64_t address, int line);
