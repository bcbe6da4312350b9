/* What the text of the sampled instructions says of each loop. */
#pragma once

#include "profile/run.h"

typedef struct LoopCode {
    int sse, avx;  /* its own instructions on vector registers, in the old encoding and in the newer ones */
    int fused;     /* multiply-adds */
    int additions; /* to registers that nothing else in the loop writes: sums that outlive an iteration */
    int chain;     /* the most of those that go to one register, so that each waits for the last */
    int indirect;  /* those that reach memory through an index that the loop has loaded, as in x[column[k]] */
    int pauses;    /* the hint that a loop spins */
} LoopCode;

/* By loop; all zeros for a loop whose text was not kept. The caller frees it. A view has it already. */
LoopCode *loop_code_read(const Run *run);
