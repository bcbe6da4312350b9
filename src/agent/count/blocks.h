/* The blocks of counters that the counter base points to, one for each thread.
 *
 * Only sums over threads are wanted. So the block of a thread that is gone passes to a later one with its
 * counts in it, and a thread's end costs nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/system.h"
#include "format/plan.h"

/* The start of a block's private page. */
typedef struct Block Block;
struct Block {
    uint64_t spill;
    Block *next, *next_free;
    uint32_t number;
    uint32_t pid;
    uint32_t tid; /* 0 while it is free, and until its thread has started */
    bool in_file;
    int in_creator; /* the thread's creator has it as its counter base too */
    void *(*routine)(void *);
    void *argument;
};

/* Gives the calling thread, the only one, a block in the file of the trace's current image. Returns NULL, or
 * why it cannot. */
const char *blocks_start(void);

/* In a forked child: gives it a fresh block at the same address, in a file of its own if it has a trace. */
void blocks_after_fork(void);

/* Gives the counter base back to the program. No counted code may exist. */
void blocks_stop(void);

/* Of each block. It is less than PLAN_BLOCK_SIZE under a limit on the size of files. */
uint64_t blocks_size(void);

/* Makes a range usable in every block, present and future. */
bool blocks_extend(uint64_t offset, uint64_t size);

/* An offset from OFFSET up to END, before which every block holds only zeros. Most pages are never touched,
 * and to read them would bring them into being. */
uint64_t blocks_skip_zeros(uint64_t offset, uint64_t end);

/* Adds to SUMS the COUNT counters at OFFSET of every block: a page of them at most. */
void blocks_sum(uint64_t offset, uint32_t count, uint64_t *sums);

/* While paused, every block is scrap memory, and its counts wait in the file. Threads need not know, and none
 * is stopped. Both calls are async-signal-safe, and the caller holds the lock. */
Lock *blocks_lock(void);
void blocks_pause(void);
void blocks_resume(void);

/* Before blocks_start and blocks_after_fork. */
void blocks_start_paused(bool paused);

void blocks_remove_file(uint32_t image);

/* The calling thread's; NULL if its counter base is not ours. */
Block *blocks_own(void);

/* A block for a thread that is about to start, or NULL. It is then claimed for that thread, or given back. */
Block *blocks_take(void);
void blocks_claim(Block *block, long pid, long tid);
void blocks_give_back(Block *block);
