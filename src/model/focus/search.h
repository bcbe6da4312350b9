/* From the words of a user to the loops or functions that they mean. */
#pragma once

#include "model/run/flat_profile.h"

/* Both return the ids of hotspots, those with the most time first, and fail rather than return none. */

/* WORD is a handle, with or without "Loop", an id, or FILE:LINE for the innermost loops around that line. */
GArray *focus_search_loops(const FlatProfile *flat, const char *word, GError **error);

/* GLOB is as in names.h, or an id. If it names no function, it may name one within a class or namespace. */
GArray *focus_search_functions(const FlatProfile *flat, const char *glob, GError **error);
