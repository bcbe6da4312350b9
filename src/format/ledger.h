/* A ledger says what the counters of one plan mean, and which functions it refused. It holds no code.
 *
 *     ledger = count entry... formula...     the count has 64 bits; count/formula.h describes a formula
 *
 * It is a section of the plan. Before a program gets that plan, its ledger is copied to raw/, after a
 * LedgerHeader, so that the analysis needs neither the cache nor the same planner. */
#pragma once

#include "format/plan.h"

#define LEDGER_MAGIC "hotldgr\x1a"

/* In raw/, a ledger's name is its ledger_file_key, a dash and its plan's checksum, in 16 digits each. */
#define LEDGER_SUFFIX ".ledger"

enum { LEDGER_VERSION = 1 };

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t counter_count;
    uint64_t checksum; /* of the ledger, which follows */
} LedgerHeader;

/* Why a function with arithmetic is left alone. Add new reasons at the end. */
typedef enum {
    REFUSAL_NONE,
    REFUSAL_UNRESOLVED_JUMP,
    REFUSAL_UNKNOWN_ENTRANCE, /* something may lead into it where no instruction begins, or we cannot tell */
    REFUSAL_NO_ROOM,          /* arithmetic would run before a patch fits */
    REFUSAL_NOT_CODE,         /* it may be data, or hold some */
    REFUSAL_UNMOVABLE,        /* an instruction would not do the same in a copy */
    REFUSAL_TOO_LARGE,
    REFUSAL_RELOCATED, /* the program runs a duplicate of it, from which a patch would lead astray */
    REFUSAL_UNKNOWN_INSTRUCTION,
    REFUSAL_EXPOSED, /* the program looks at its bytes */
    REFUSAL_COUNT
} Refusal;

/* A refused function's watch is the counter of its entries, or one of these. */
enum { WATCH_MISSING = INT32_MAX, WATCH_NEEDLESS = INT32_MAX - 1 };

/* Of a function with arithmetic. Sorted. */
typedef struct __attribute__((packed)) {
    uint64_t function;
    uint32_t refusal;
    uint32_t first_counter;         /* of a refused function, its watch */
    uint32_t formula, formula_size; /* among the formulas. The size is 0 if it was dropped as unused */
} LedgerEntry;

/* Stands for an ELF file, by what a trace knows of it. BUILD_ID is as in a PlanHeader. */
static inline uint64_t ledger_file_key(uint64_t build_id, uint64_t size, uint64_t mtime_ns)
{
    const uint64_t traits[] = {size, mtime_ns};

    return build_id != plan_checksum("", 0) ? build_id : plan_checksum(traits, sizeof traits);
}
