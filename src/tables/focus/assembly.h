/* The instructions of a loop or function. */
#pragma once

#include "model/focus/focus.h"

#define NO_DISASSEMBLY \
    "There is no disassembly: no sample was taken in the function itself, or its file could not be read."

/* Its CodeLines, by address. The caller frees them. */
GArray *focus_find_code(const Focus *focus);

/* The heat of each line of CODE, which must not be empty. The caller frees it. */
Heat *focus_sum_instructions(const Focus *focus, const GArray *code);

/* Whether other code, or code that the profile does not hold, lies among the COUNT LINES. */
bool code_has_gap(const CodeLine *lines, guint count);
