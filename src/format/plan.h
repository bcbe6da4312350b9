/* The plan for counting in one ELF file, as bytes: made outside the program, and mapped inside it.
 *
 * A plan holds counting copies of the file's functions, the jumps that lead from the originals into them, and
 * the way back from a copy's address to the original's. Its code is linked for one place and one range of
 * counters. A process that can grant both shares that code with all others; otherwise it relocates
 * it. It also holds unwind rules for the functions that have none in the file.
 *
 * Addresses are those of the ELF file. Everything here is async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/host.h"

#define PLAN_MAGIC "hotplan\x1a"

enum {
    PLAN_VERSION = 3, /* changes whenever the same file would get another plan */
    PLAN_PAGE = LARGEST_PAGE,
    PLAN_JUMP_SIZE = 5,
    PLAN_SAVED_COUNT = 6,
};

/* A thread's counters are 64 bits each, in a block that COUNTER_BASE points to. Offsets in that block: */
enum {
    PLAN_SPILL = 0, /* holds a scratch register while a copy counts without touching the flags. No fork shares
                       its page */
    PLAN_FIRST_COUNTER = PLAN_PAGE, /* from here on, the agent packs the counters of relocated plans */
    PLAN_LINKED_COUNTERS = 8 << 20, /* from here on, large plans pick their own range, by their identity */
    PLAN_BLOCK_SIZE = 64 << 20,
};

typedef struct {
    uint64_t offset, count; /* in the plan; of elements */
} PlanSection;

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t counter_count;
    uint64_t size;
    uint64_t checksum; /* of all that follows it. It also names the plan in a trace */
    uint64_t build_id; /* the checksum of the file's, in hexadecimal; of no bytes if it has none */

    int64_t code_address;    /* that the code is linked for, as if it were part of the file */
    uint64_t counter_offset; /* of the first counter, that the code is linked for */

    PlanSection code;        /* bytes; page-aligned. Empty if there is nothing to count */
    PlanSection to_file;     /* uint32_t: where the code has a 32-bit distance to the ELF file */
    PlanSection to_counters; /* uint32_t: where it has a counter's 32-bit offset */
    PlanSection places;      /* PlanPlace */
    PlanSection patches;     /* PlanPatch */
    PlanSection stretches;   /* PlanStretch */
    PlanSection rules;       /* PlanRule */
    PlanSection ledger;      /* bytes: what the counters mean. The agent does not read it */
} PlanHeader;

/* What the machine holds that the original would not, at an instruction of a copy. */
typedef enum {
    PLACE_SAME,    /* nothing */
    PLACE_SPILLED, /* the program's scratch register is at PLAN_SPILL */
    PLACE_ADDING,  /* the same, and that register holds a counter, which a signal's handler may change: start
                      the place  again */
} PlaceState;

/* From OFFSET to the next place, the copy stands where the original would be about to run ADDRESS. Sorted. */
typedef struct {
    uint32_t offset; /* in the code */
    uint32_t address;
    uint8_t in_step; /* 1: the two advance together, byte for byte. 0: all of it stands at ADDRESS */
    uint8_t state;   /* a PlaceState */
} PlanPlace;

/* A jump that replaces the start of whole instructions. Sorted. */
typedef struct {
    uint32_t address;
    uint32_t target; /* an offset in the code */
    uint8_t replaced[PLAN_JUMP_SIZE];
    uint8_t unused[3];
} PlanPatch;

/* The pages of the file's code that hold a patch or a function that is copied. Sorted. */
typedef struct {
    uint64_t address, size;
    uint64_t checksum; /* of the original bytes. If memory differs, nothing may be patched */
} PlanStretch;

/* How to find the caller from ADDRESS up to the next rule, with the members of an UnwindRule. Sorted. */
typedef struct {
    uint32_t address;
    int32_t cfa_offset;
    uint8_t cfa_register;
    int8_t saved[PLAN_SAVED_COUNT];
    uint8_t is_known; /* 0: there is no way, and all but ADDRESS is 0 */
} PlanRule;

/* Whether SIZE bytes are a plan of this version whose sections lie within it. The checksum is not tested. */
bool plan_is_well_formed(const void *bytes, size_t size);

/* Fast rather than strong. */
uint64_t plan_checksum(const void *bytes, size_t size);

typedef void PlanRelease(const void *bytes, size_t size);

/* What the checksum of a well-formed PLAN should be. DONE_WITH, if any, gets each piece once it is read. */
uint64_t plan_checksum_of(const PlanHeader *plan, PlanRelease *done_with);

static inline const void *plan_section(const PlanHeader *plan, PlanSection section)
{
    return (const char *)plan + section.offset;
}

/* The original's address for an OFFSET in the code, and the state there. */
uint64_t plan_original(const PlanHeader *plan, uint32_t offset, PlaceState *state);

/* The first patch at ADDRESS or after it, or the end of the patches. */
const PlanPatch *plan_patch_from(const PlanHeader *plan, uint64_t address);

/* The known rule for ADDRESS among COUNT RULES, or NULL. */
const PlanRule *plan_rule_at(const PlanRule *rules, uint64_t count, uint64_t address);

/* ---- Asking for a plan ----
 *
 * The agent connects to a SOCK_SEQPACKET socket, and sends a request with the descriptor of the ELF file. The
 * answer brings the descriptor of a plan that has been checked, or says why there is none. */

/* The socket's path. Without this variable nothing is counted. */
#define PLAN_SOCKET_VARIABLE "HOTLOOP_PLANNER"

/* Why a process is not counted if nobody listens there when it starts, as on another host. */
#define PLAN_OUT_OF_REACH "hotloop's planner was out of reach"

typedef struct {
    uint32_t version;
    char path[4096]; /* for messages; sent up to its NUL */
} PlanRequest;

typedef enum {
    PLAN_GRANTED,
    PLAN_NOT_NEEDED, /* the file has no patches and no rules */
    PLAN_REFUSED,
    PLAN_FORBIDDEN, /* nothing at all may be counted in this process */
    PLAN_PENDING,   /* comes every second while the plan is made, so that a silent planner is a dead one */
} PlanVerdict;

/* The reasons for PLAN_FORBIDDEN. A thread that the agent does not see start would share its creator's block,
 * and the two would take each other's scratch register from PLAN_SPILL. */
#define PLAN_USES_BASE "the program uses " COUNTER_BASE " itself"
#define PLAN_CLONES "the program makes the clone system call itself, and its threads would share counters"

typedef struct {
    uint32_t verdict; /* a PlanVerdict */
    char reason[124]; /* of a refusal, for people */
} PlanAnswer;
