#include "profile/pauses.h"

Id pauses_find(const Run *run, Id process, int64_t time_ns)
{
    Id low = 0, high = rows_in(run->pauses);

    while (low < high) {
        const Id middle = low + (high - low) / 2;
        const Pause *pause = run_pause(run, middle);

        if (pause->process < process || (pause->process == process && pause->end_ns <= time_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool pauses_next_stretch(const Run *run, Id process, int64_t *from_ns, int64_t to_ns, int64_t *end_ns)
{
    *end_ns = to_ns;
    for (Id id = pauses_find(run, process, *from_ns);
         id < rows_in(run->pauses) && run_pause(run, id)->process == process; id++) {
        const Pause *pause = run_pause(run, id);

        if (pause->start_ns > *from_ns) {
            *end_ns = MIN(pause->start_ns, to_ns);
            break;
        }
        *from_ns = MAX(*from_ns, pause->end_ns);
    }
    return *from_ns < to_ns;
}

int64_t pauses_measured_ns(const Run *run, Id process, int64_t from_ns, int64_t to_ns)
{
    int64_t sum_ns = 0;

    for (int64_t end_ns; pauses_next_stretch(run, process, &from_ns, to_ns, &end_ns); from_ns = end_ns)
        sum_ns += end_ns - from_ns;
    return sum_ns;
}
