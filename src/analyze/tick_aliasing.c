#include "analyze/tick_aliasing.h"

enum { ENOUGH_TICKS = 10, REGULAR_PCT = 60, DEVIATIONS = 3 };

static bool is_near(uint64_t first_us, uint64_t second_us, uint64_t tick_us)
{
    return (first_us > second_us ? first_us - second_us : second_us - first_us) < tick_us / 2;
}

void tick_aliasing_add(TickAliasing *aliasing, const TraceHeader *header, uint64_t time_us)
{
    const uint64_t gap_us = time_us - aliasing->last_us, tick_us = header->tick_us;

    aliasing->repeats += gap_us > tick_us * 3 / 2 && (is_near(gap_us, aliasing->gaps_us[0], tick_us) ||
                                                      is_near(gap_us, aliasing->gaps_us[1], tick_us));
    *aliasing = (TickAliasing){time_us, {gap_us, aliasing->gaps_us[0]}, aliasing->repeats};
}

/* Either its samples come like clockwork, or they are more or fewer than chance can explain. */
bool tick_aliasing_is_seen(const TickAliasing *aliasing, const TraceHeader *header, uint64_t life_us,
                           uint64_t cpu_us, uint64_t samples)
{
    if (!header->tick_us || header->period_us != header->tick_us || header->halvings || header->lost_samples)
        return false;

    const double due = (double)cpu_us / header->tick_us, excess = (double)samples - due;

    /* A thread that takes turns on a core is regular too, but does not sleep. */
    if (due < ENOUGH_TICKS || header->sleeps < due || cpu_us > life_us / 2)
        return false;
    return aliasing->repeats * 100 > samples * REGULAR_PCT ||
           (excess * excess > DEVIATIONS * DEVIATIONS * due && excess * excess > due * due / 9);
}
