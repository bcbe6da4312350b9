/* hotloop compare --fail-above. */
#pragma once

#include "model/compare/comparison.h"

/* They are the exit statuses, as of diff and cmp. */
typedef enum { GATE_PASSES, GATE_FAILS, GATE_CANNOT_JUDGE } GateVerdict;

/* Says its verdict on standard error, and names each time that rose by more than LIMIT_PCT. */
GateVerdict compare_gate(const Comparison *comparison, double limit_pct);
