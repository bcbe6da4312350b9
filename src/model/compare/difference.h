/* How a side differs from the baseline, whether that is more than noise, and whether it fails the gate. */
#pragma once

#include "model/compare/comparison.h"

/* What is unknown is NaN; so are the change and its noise if the side is not judged. */
typedef struct {
    double before, after; /* the means of the baseline and of the side */
    double change;        /* a part of the time that one of them lacks counts as 0 there */
    double sampling;      /* the standard error of the change that comes from sampling alone */
    double noise;         /* half its 95% interval: by the repeats or by sampling, whichever is wider */
    double drift;         /* without repeats, how much more of it the machine may have caused; else 0 */
    double moved;         /* how much of it is time that other inlining moved here, or away */
    bool tells_speed;     /* it is of a time, and more of that means slower code */
} Difference;

typedef struct {
    const Item *item;
    int side;
    Difference difference;
} Regression;

/* Of the first of a side's repeats that has the item; NULL if none has. */
const Measurement *side_measurement(const Comparison *comparison, const Item *item, int side);

/* The mean over a side's repeats; NaN if none of them has the item. */
double side_mean(const Comparison *comparison, const Item *item, int side, Figure figure);

/* The item's percentage of the side's CPU time. */
double side_share_pct(const Comparison *comparison, const Item *item, int side);

/* How many times the baseline's work a side does: 1, unless the scaling is weak. */
double side_work(const Comparison *comparison, int side);

/* Whether a side shares the baseline's work among other workers. It may then take more CPU time, and still be
 * faster. */
bool side_is_strongly_scaled(const Comparison *comparison, int side);

/* A part of the side's CPU time is first divided by its work. */
Difference difference_of(const Comparison *comparison, const Item *item, int side);

/* As in the column `verdict`; NULL if it is unknown. */
const char *verdict_of(const Difference *difference, Subject subject);

/* The factor by which to widen the noise of COUNT differences that are seen at once, so that chance takes any
 * of them beyond it no more often than it would take one. */
double noise_factor_for_many(guint count);

/* An array of Regression: the times that rose by more than LIMIT_PCT, and by more than their noise. */
GArray *find_regressions(const Comparison *comparison, double limit_pct);

/* The same for those that rose by as much, but within their noise. */
GArray *find_unresolved_rises(const Comparison *comparison, double limit_pct);
