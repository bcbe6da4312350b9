/* What the guest did, instruction by instruction, in terms that hold for any architecture. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_STEPS = 60000, MAX_LANES = 1 << 15, MAX_OPERATIONS = 4096, MAX_NEST_BLOCKS = 2048 };

/* A level says how many loops one must leave, from the measured loop, to reach a block. */
enum { OUTSIDE = UINT8_MAX };

typedef struct {
    uint64_t start, end;
    uint8_t level;
    bool is_nested; /* in a loop inside the measured one */
} NestBlock;

/* The measured loop and those around it, at the process's addresses. */
typedef struct {
    uint64_t bias, header;
    int block_count;
    NestBlock blocks[MAX_NEST_BLOCKS];
} Nest;

typedef enum { FLOW_ON, FLOW_BRANCH, FLOW_JUMP, FLOW_CALL, FLOW_RETURN } OperationFlow;

/* A chain of one kind, other than the last, is a reduction. */
typedef enum { KIND_MOVE, KIND_INTEGER_SUM, KIND_SUM, KIND_PRODUCT, KIND_SELECT, KIND_OTHER } OperationKind;

/* An instruction that ran. Sets of registers have a bit for each, the flags included, but not the stack
 * pointer. */
typedef struct {
    uint64_t address;
    uint64_t target;                      /* of a direct jump, branch or call; otherwise 0 */
    uint64_t reads, writes;               /* without what only the address needs */
    uint64_t address_reads, factor_reads; /* the second: what a fused multiply-add multiplies */
    uint16_t size;                        /* of its access to memory, or 0 */
    uint8_t length, flow, kind, level;    /* an OperationFlow and an OperationKind */
    bool is_nested, is_float, divides, is_locked;
    bool loads, stores, on_stack;
    bool is_implicit; /* the access is that of a push, a pop or a call */
    bool is_opaque;   /* it accesses more than a Step tells, as a repeated move does */
    uint8_t lanes;    /* of a gather or a scatter, each of SIZE bytes; otherwise 0 */
} Operation;

typedef enum { IN_LOOP, IN_NESTED, IN_CALLEE, IN_OUTER } StepPlace;

typedef struct {
    uint64_t address;          /* that it accessed; of a gather, the index of its first lane's */
    uint16_t operation;        /* an index */
    uint16_t iteration, visit; /* of the measured loop: how many have begun */
    uint8_t level;             /* a callee has its caller's */
    uint8_t place : 2;         /* a StepPlace */
    bool is_header : 1, is_taken : 1;
} Step;

typedef struct {
    const Nest *nest;
    int step_count, operation_count;
    Step steps[MAX_STEPS];
    uint64_t lanes[MAX_LANES]; /* addresses. Those of masked lanes may be anywhere */
    Operation operations[MAX_OPERATIONS];
} Trace;

/* Steps from START up to END. */
typedef struct {
    int start, end;
} Window;

static inline const Operation *trace_operation(const Trace *trace, int step)
{
    return &trace->operations[trace->steps[step].operation];
}

/* Loops over pointers to the addresses that STEP accessed. */
#define EACH_ADDRESS(at, trace, step)                                                                    \
    for (const uint64_t *at = step_addresses(trace, step), *end_ = at + step_address_count(trace, step); \
         at < end_; at++)

static inline const uint64_t *step_addresses(const Trace *trace, const Step *step)
{
    return trace->operations[step->operation].lanes ? &trace->lanes[step->address] : &step->address;
}

static inline int step_address_count(const Trace *trace, const Step *step)
{
    const Operation *operation = &trace->operations[step->operation];

    return operation->lanes ? operation->lanes : operation->size > 0;
}

/* The step at the window's end must exist. */
static inline int window_iterations(const Trace *trace, Window window)
{
    return trace->steps[window.end].iteration - trace->steps[window.start].iteration;
}

/* NULL outside the nest. */
static inline const NestBlock *nest_block_at(const Nest *nest, uint64_t address)
{
    for (int i = 0; i < nest->block_count; i++)
        if (address >= nest->blocks[i].start && address < nest->blocks[i].end)
            return &nest->blocks[i];
    return 0;
}
