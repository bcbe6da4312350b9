/* Functions in code that neither a symbol's size nor unwind data describes. Internal to this layer. */
#pragma once

#include "binary/elf/image.h"
#include "binary/elf/spans.h"

/* Returns sorted spans that tile GAP; a run of padding is a span of its own. One that starts at an address in
 * SYMBOLS has that name. */
GArray *gap_split(Code gap, const GArray *symbols);
