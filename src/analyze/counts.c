/* Counts arrive process by process, before any function has a row. Meanwhile they name their code by a
 * number, which all processes share, so that each piece of code is looked up once. */
#include "analyze/counts.h"

#include "count/cache.h"
#include "count/ledger.h"

_Static_assert((int)COUNT_UNKNOWN == (int)NONE, "the ledger's unknown count is a profile's");

/* What is known of one module's plan. */
typedef struct {
    bool sought;
    Plan *plan;
    const char *refusal; /* why there is none */
    int64_t unwatched;
} Source;

struct Accountant {
    Run *run;
    CodeMap *code;
    bool wanted;         /* by any process */
    GArray *sources;     /* of Source, by module */
    Numbering functions; /* (module, entry) */
    Numbering loops;     /* (one of those numbers, header) */
};

static void source_clear(void *source)
{
    g_clear_pointer(&((Source *)source)->plan, plan_free);
}

Accountant *accountant_new(CodeMap *code)
{
    Accountant *accountant = g_new0(Accountant, 1);

    accountant->run = code->run;
    accountant->code = code;
    accountant->sources = g_array_new(false, true, sizeof(Source));
    g_array_set_clear_func(accountant->sources, source_clear);
    return accountant;
}

void accountant_free(Accountant *accountant)
{
    if (!accountant)
        return;
    g_array_unref(accountant->sources);
    numbering_clear(&accountant->functions);
    numbering_clear(&accountant->loops);
    g_free(accountant);
}

static const Source *source_of(Accountant *accountant, Id module)
{
    g_array_set_size(accountant->sources, accountant->run->modules->len);

    Source *source = &g_array_index(accountant->sources, Source, module);
    g_autoptr(GError) error = NULL;

    if (!source->sought) {
        g_autofree char *path = code_map_file(accountant->code, module);

        source->sought = true;
        source->plan = plan_obtain(path, &error);
        source->refusal = facts_keep(&accountant->run->facts, error ? error->message : NULL);
        source->unwatched = source->plan ? ledger_unwatched(source->plan->header) : NONE;
    }
    return source;
}

/* The plan that filled COUNTS, or NULL with a warning. */
static const PlanHeader *plan_that_ran(Accountant *accountant, Id module, const ModuleCounts *counts)
{
    const Plan *plan = source_of(accountant, module)->plan;

    if (plan && plan->header->checksum == counts->plan_checksum &&
        plan->header->counter_count == counts->counter_count)
        return plan->header;
    facts_warn(
        &accountant->run->facts, "changed-plan",
        "put back the file that ran, remove profile.db, and report again with the hotloop that recorded",
        "the counts of %s cannot be read: the file, or hotloop, has changed since the run",
        run_module(accountant->run, module)->path);
    return NULL;
}

static bool has_flops(const Counted *counted)
{
    return counted->sp_flops > 0 || counted->dp_flops > 0;
}

static void add_count(Accountant *accountant, const ProcessModule *place, const Counted *counted)
{
    const Id function = numbering_add(&accountant->functions, place->module, counted->function);
    const Id loop = counted->loop ? numbering_add(&accountant->loops, function, counted->loop) : NONE;

    if (has_flops(counted))
        code_map_location(accountant->code, place->module, counted->function);
    run_add_count(accountant->run,
                  &(Count){place->process,
                           function,
                           loop,
                           {counted->sp_flops, counted->dp_flops, counted->sp_vector_flops,
                            counted->dp_vector_flops, counted->bytes, counted->iterations, counted->entries},
                           counted->inflated});
}

static void add_misses(Accountant *accountant, const ProcessModule *place, const PlanHeader *plan,
                       const uint64_t *counters)
{
    g_autoptr(GArray) list = ledger_missed(plan, counters);

    for (guint i = 0; i < list->len; i++) {
        const Missed *missed = &g_array_index(list, Missed, i);
        const Id function = numbering_add(&accountant->functions, place->module, missed->function);

        code_map_location(accountant->code, place->module, missed->function);
        run_add_miss(accountant->run,
                     &(Miss){place->process, function, (int64_t)MIN(missed->entries, INT64_MAX)});
    }
}

static void add_module(Accountant *accountant, ProcessModule *place, const ModuleCounts *counts)
{
    if (counts->refusal)
        place->refusal = facts_keep(&accountant->run->facts, counts->refusal);
    if (!counts->counters) {
        place->patched |= counts->counter_count > 0;
        return;
    }

    const PlanHeader *plan = plan_that_ran(accountant, place->module, counts);

    if (!plan) {
        place->refusal = "the file has changed since the run";
        return;
    }

    g_autoptr(GArray) list = ledger_count(plan, counts->counters);

    place->patched = true;
    for (guint i = 0; i < list->len; i++) {
        const Counted *counted = &g_array_index(list, Counted, i);

        if (has_flops(counted) || counted->bytes || counted->iterations)
            add_count(accountant, place, counted);
    }
    add_misses(accountant, place, plan, counts->counters);
}

/* A file without a patch has left no counters, but its plan may have refused something all the same. */
static void note_unwatched(Accountant *accountant, ProcessModule *place)
{
    const ModuleKind kind = run_module(accountant->run, place->module)->kind;

    if (!place->refusal && (kind == MODULE_EXECUTABLE || kind == MODULE_LIBRARY))
        place->unwatched = source_of(accountant, place->module)->unwatched;
}

static Counting counting_of(const ProcessCounts *counts)
{
    if (!counts->wanted)
        return COUNTING_OFF;
    if (counts->incomplete)
        return COUNTING_INCOMPLETE;
    return counts->inexact ? COUNTING_SHARED : COUNTING_EXACT;
}

void accountant_add(Accountant *accountant, const ProcessCounts *counts, Id process, Id first_module,
                    GHashTable *modules)
{
    Run *run = accountant->run;

    accountant->wanted |= counts->wanted;
    run_process(run, process)->counting = counting_of(counts);
    run_process(run, process)->refusal = facts_keep(&run->facts, counts->refusal);
    for (guint i = 0; i < counts->modules->len; i++) {
        const ModuleCounts *module = &g_array_index(counts->modules, ModuleCounts, i);
        void *id;

        if (!g_hash_table_lookup_extended(modules, GSIZE_TO_POINTER(module->module), NULL, &id)) {
            run_process(run, process)->counting = COUNTING_INCOMPLETE;
            continue;
        }
        for (Id row = first_module; row < rows_in(run->process_modules); row++)
            if (run_process_module(run, row)->module == GPOINTER_TO_INT(id))
                add_module(accountant, run_process_module(run, row), module);
    }
    for (Id row = first_module; counts->wanted && !counts->refusal && row < rows_in(run->process_modules);
         row++)
        note_unwatched(accountant, run_process_module(run, row));
}

static void judge_by_plan(Accountant *accountant, Function *function)
{
    const Source *source = source_of(accountant, function->module);
    Refusal refusal;

    if (!source->plan) {
        function->refusal = source->refusal;
    } else if (!ledger_find(source->plan->header, (uint64_t)function->address, &refusal)) {
        function->arithmetic = ARITHMETIC_NONE;
    } else if (refusal == REFUSAL_NONE) {
        function->arithmetic = ARITHMETIC_COUNTED;
    } else {
        function->arithmetic = ARITHMETIC_REFUSED;
        function->refusal = refusal_reason(refusal);
    }
}

static void judge(Accountant *accountant, Function *function)
{
    const Module *module = run_module(accountant->run, function->module);

    if (module->kind == MODULE_VDSO) /* the kernel is built without floating point */
        function->arithmetic = ARITHMETIC_NONE;
    else if (module->kind == MODULE_ANONYMOUS)
        function->refusal = "generated at run time";
    else if (module->has_symbols == NONE)
        function->refusal = "the file that ran cannot be read";
    else if (function->unresolved_jumps == NONE)
        function->refusal = "in no known function";
    else
        judge_by_plan(accountant, function);
}

/* The ids that the numbers of functions stand for; NONE for one without a FLOP or a sample. With other debug
 * files than the planner's, an entry may lie inside a function, so its location has the last word. */
static Id *find_functions(Accountant *accountant)
{
    const Run *run = accountant->run;
    Numbering *numbers = &accountant->functions;
    Id *ids = g_new(Id, numbers->count);

    for (Id number = 0; number < numbers->count; number++) {
        const Pair entry = numbers->pairs[number];
        const Id location = numbering_find(&accountant->code->locations, entry.first, entry.second);

        ids[number] = location == NONE ? NONE : run_location(run, location)->function;
    }
    for (Id id = 0; id < rows_in(run->functions); id++) {
        const Function *function = run_function(run, id);
        const Id number = numbering_find(numbers, function->module, function->address);

        if (number != NONE && ids[number] == NONE)
            ids[number] = id;
    }
    return ids;
}

/* The same for loops. */
static Id *find_loops(const Accountant *accountant, const Id *functions)
{
    const Run *run = accountant->run;
    Id *ids = g_new(Id, accountant->loops.count);
    g_autofree Id *rows = g_new(Id, run->loops->len);
    Numbering known = {0};

    for (Id id = 0; id < rows_in(run->loops); id++)
        rows[numbering_add(&known, run_loop(run, id)->function, run_loop(run, id)->address)] = id;
    for (Id number = 0; number < accountant->loops.count; number++) {
        const Pair loop = accountant->loops.pairs[number];
        const Id found = numbering_find(&known, functions[loop.first], loop.second);

        ids[number] = found == NONE ? NONE : rows[found];
    }
    numbering_clear(&known);
    return ids;
}

void accountant_finish(Accountant *accountant)
{
    Run *run = accountant->run;
    g_autofree Id *functions = find_functions(accountant);
    g_autofree Id *loops = find_loops(accountant, functions);
    Id kept = 0;

    for (Id id = 0; accountant->wanted && id < rows_in(run->functions); id++)
        judge(accountant, run_function(run, id));
    for (Id id = 0; id < rows_in(run->counts); id++) {
        Count count = *run_count(run, id);

        count.function = functions[count.function];
        count.loop = count.loop == NONE ? NONE : loops[count.loop];
        if (count.function == NONE)
            continue;
        if (run_function(run, count.function)->arithmetic == ARITHMETIC_NONE)
            run_function(run, count.function)->arithmetic = ARITHMETIC_COUNTED;
        *run_count(run, kept++) = count;
    }
    g_array_set_size(run->counts, kept);
    for (Id id = 0; id < rows_in(run->misses); id++)
        run_miss(run, id)->function = functions[run_miss(run, id)->function];
}
