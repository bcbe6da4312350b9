#include "agent/collector.h"

Collectors collectors;

void collectors_install(Collector *const *table, size_t count)
{
    enum { ALIGNMENT = _Alignof(max_align_t) };
    size_t size = 0;

    for (size_t i = 0; i < count; i++) {
        table[i]->thread_state_offset = size;
        size += (table[i]->thread_state_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    collectors = (Collectors){table, count, size};
}
