/* The service's side of format/replay_board.h. One thread uses it, but for board_stop. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "format/replay_board.h"

typedef struct {
    Board *shared;
    int file;
    uint64_t key;
    uint32_t order; /* the state in which the last was posted */
    bool is_stopped;
} OwnBoard;

bool board_open(OwnBoard *board, GError **error);

/* Also after a board_open that failed. */
void board_close(OwnBoard *board);

/* Empties the slots into SAMPLES, and returns how many there were. */
unsigned board_take_samples(OwnBoard *board, BoardSample samples[BOARD_SAMPLES]);

/* Opens the order, once the caller has said in it what is wanted. */
void board_post(OwnBoard *board);

/* Waits for TIMEOUT_NS at most, and then takes back an open order. Returns ORDER_HELD, which board_release
 * must follow; ORDER_EXPIRED if a thread has come and gone; or ORDER_NONE. */
OrderPhase board_await(OwnBoard *board, int64_t timeout_ns);

/* False if the thread had stopped waiting. */
bool board_release(OwnBoard *board);

/* Ends board_await at once, now and from now on. */
void board_stop(OwnBoard *board);

/* Opens /proc/PID/mem of the process that took SAMPLE, for reading. -1 if it is gone, or if the kernel
 * forbids it; errno is then EACCES or EPERM. */
int board_open_memory(const OwnBoard *board, const BoardSample *sample);
