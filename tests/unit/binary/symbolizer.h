/* Lines and inline chains, checked against llvm-symbolizer. */
#pragma once

#include "binary/dwarf/source.h"

typedef struct {
    int addresses, with_lines, inlined; /* by llvm-symbolizer */
    int same_places;                    /* the whole chain: depth, paths, lines and columns */
    int same_names;                     /* and the functions too */
} Agreement;

/* Compares BINARY with what llvm-symbolizer reads in REFERENCE, at COUNT addresses spread evenly over .text,
 * or at all of them if there are fewer. Prints the first differences. BINARY's DWARF must give no problem. */
Agreement symbolizer_compare(Binary *binary, const char *reference, int count);

/* Asserts that the two files agree throughout .text, which must have inlined code. */
void symbolizer_assert_same(const char *path, const char *debug_dirs, const char *reference);
