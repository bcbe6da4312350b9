/* Functions in code that neither a symbol's size nor unwind data describes. Internal to this layer. */
#pragma once

#include "binary/image.h"
#include "binary/spans.h"

/* Returns sorted spans that tile GAP; a run of padding is a span of its own. One that starts at an address in
 * SYMBOLS has that name. */
GArray *gap_split(Code gap, const GArray *symbols);
