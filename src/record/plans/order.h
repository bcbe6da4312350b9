/* The order for one file's plan, from the first request to the answer that all who ask will get.
 *
 * A plan that is not in the cache is made by a worker, a process of its own. If the planner crashes on a
 * strange file, that file is refused; and its memory goes when it has done. */
#pragma once

#include <sys/stat.h>

#include "count/cache.h"

typedef enum { ORDER_QUEUED, ORDER_AT_WORK, ORDER_SETTLED } OrderState;

typedef struct {
    OrderState state;
    char *title;        /* the file's name, for people */
    struct stat status; /* of the file */
    PlanName name;
    int file; /* while it is queued */

    pid_t worker; /* while it is at work */
    int result;   /* readable when the worker has done */

    PlanAnswer answer; /* once it is settled */
    int plan;          /* a descriptor, or -1 */
    bool is_ledger_saved;
} Order;

/* Takes FILE over. The order is settled at once if the plan is in the cache. */
Order *order_new(int file, const char *path);

void order_start(Order *order, bool trims_cache);

/* Settles an order whose result is readable. */
void order_collect(Order *order);

/* Puts the ledger of a settled order's plan into RAW, once. Call it before anything can count by that plan.
 */
void order_save_ledger(Order *order, const char *raw);

/* Ends its worker, if it has one. */
void order_free(Order *order);

PlanAnswer answer_refusing(const char *reason);
