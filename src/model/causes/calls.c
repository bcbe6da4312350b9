#include "model/causes/calls.h"

static const Location *location_of(const Run *run, Id stack)
{
    return run_location(run, run_stack(run, stack)->location);
}

static bool is_in_libm(const Run *run, Id stack)
{
    const char *name = run_module(run, run_function(run, location_of(run, stack)->function)->module)->name;

    return g_str_has_prefix(name, "libm.so") || g_str_has_prefix(name, "libm-2");
}

static bool is_in_callers_loop(const Run *run, Id stack)
{
    return location_of(run, stack)->loop != NONE && !is_in_libm(run, stack);
}

static bool is_computing(const FlatProfile *flat, Id stack)
{
    const Run *run = flat->model->run;

    return is_in_libm(run, stack) ||
           flat_profile_is_users(flat, &flat->hotspots[location_of(run, stack)->function]);
}

static void add(CallTime *sum, const CallTime *part)
{
    sum->ns += part->ns;
    sum->samples += part->samples;
    sum->libm_ns += part->libm_ns;
}

CallTime *calls_measure(const RunModel *model)
{
    const Run *run = model->run;
    CallTime *times = g_new0(CallTime, model->flat->hotspot_count);
    g_autofree CallTime *below = g_new0(CallTime, run->stacks->len);

    for (Id id = 0; id < rows_in(run->stack_times); id++) {
        const StackTime *time = run_stack_time(run, id);

        if (run_model_counts(model, time->thread) && !is_in_callers_loop(run, time->stack) &&
            is_computing(model->flat, time->stack))
            add(&below[time->stack],
                &(CallTime){time->user_ns, time->samples, is_in_libm(run, time->stack) ? time->user_ns : 0});
    }
    for (Id id = rows_in(run->stacks) - 1; id >= 0; id--) {
        const Id caller = run_stack(run, id)->parent;

        if (below[id].ns == 0)
            continue;
        if (!is_in_callers_loop(run, id)) {
            if (caller != NONE && is_computing(model->flat, id)) {
                add(&below[caller], &below[id]);
                below[caller].callee = run_function(run, location_of(run, id)->function)->name;
            }
            continue;
        }

        CallTime *time = &times[flat_profile_hotspot_at(model->flat, id)];

        add(time, &below[id]);
        if (below[id].ns > time->callee_ns) {
            time->callee = below[id].libm_ns == below[id].ns
                               ? location_of(run, id)->callee ?: below[id].callee
                               : below[id].callee;
            time->callee_ns = below[id].ns;
        }
    }
    return times;
}
