/* Takes each function with arithmetic through patching.c, route.c and copy.c, and each without unwind data
 * through synthesize_cfi.c; watch.c takes those that are refused. linker.c joins the results. */
#include "count/planner.h"

#include "base/array.h"
#include "base/parallel.h"
#include "binary/private.h"
#include "count/hazards.h"
#include "count/linker.h"
#include "count/synthesize_cfi.h"
#include "count/watch.h"

G_DEFINE_QUARK(hotloop_planner, planner_error)

/* A large file's functions are dealt out to threads. How depends on the file alone, and so does the plan. */
enum { MOST_TASKS = 4, CODE_PER_TASK = 1 << 20 };

typedef struct {
    Binary *binary; /* its own */
    const Entrances *entrances;
    Outcome *outcomes;
    size_t first, stride, end;
    GThread *thread;
} PlannerTask;

static void *refuse(GError **error, PlanVerdict verdict, const char *reason)
{
    g_set_error_literal(error, PLANNER_ERROR, verdict, reason);
    return NULL;
}

/* Without a separate debug file, which may come and go. */
static Binary *open_alone(const char *path)
{
    return binary_open_searching(path, (char *const[]){"", NULL}, NULL);
}

/* ---- The file ---- */

/* The pages of the segments that may run are then those of the file, each in one segment only. */
static const char *fault_of_segments(const Image *image)
{
    uint64_t end = 0;

    ARRAY_FOR_EACH(const Elf64_Phdr, segment, image->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (segment->p_flags & PF_W)
            return "its code is writable";
        if (segment->p_vaddr > LINKER_CODE_LIMIT || segment->p_memsz > LINKER_CODE_LIMIT - segment->p_vaddr)
            return "its code lies beyond 768 MiB";
        if (segment->p_filesz != segment->p_memsz || segment->p_vaddr / PLAN_PAGE * PLAN_PAGE < end ||
            (segment->p_vaddr - segment->p_offset) % PLAN_PAGE != 0)
            return "its segments are laid out oddly";
        end = segment->p_vaddr + segment->p_memsz;
    }
    return NULL;
}

/* Older linkers set only the tag, whose value is 0. */
static bool has_text_relocations(const Image *image)
{
    return image_dynamic_entry(image, DT_TEXTREL, &(uint64_t){0}) ||
           image_dynamic_value(image, DT_FLAGS) & DF_TEXTREL;
}

/* Why nothing in the file may be patched, or NULL. */
static const char *fault_of_file(const Binary *binary)
{
    const char *soname = binary_soname(binary);

    if (soname && g_str_has_prefix(soname, "ld-linux"))
        return "it is the dynamic loader";
    if (has_text_relocations(binary->image))
        return "it has text relocations";
    return fault_of_segments(binary->image);
}

/* ---- Its functions ---- */

static void add_pages(GArray *pages, uint64_t start, uint64_t end)
{
    for (uint32_t page = (uint32_t)(start / PLAN_PAGE); (uint64_t)page * PLAN_PAGE < end; page++)
        if (pages->len == 0 || g_array_index(pages, uint32_t, pages->len - 1) != page)
            g_array_append_val(pages, page);
}

static GArray *find_pages(const FlowGraph *graph, const Patching *patching)
{
    GArray *pages = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (int i = 0; i < graph->block_count; i++)
        add_pages(pages, graph->blocks[i].address, graph->blocks[i].end);

    /* A patch may run on into padding. */
    ARRAY_FOR_EACH(const uint64_t, patch, patching->patches)
        add_pages(pages, *patch, *patch + PLAN_JUMP_SIZE);
    return pages;
}

/* Takes ROUTE over, which may be NULL. */
static bool make_copy(Outcome *outcome, const FlowGraph *graph, Route *route)
{
    route_free(outcome->route);
    outcome->route = route;
    outcome->copy = route ? copy_new(route) : NULL;
    outcome->pages = outcome->copy ? find_pages(graph, outcome->patching) : NULL;
    return outcome->copy;
}

static Refusal plan_function(Binary *binary, const Entrances *entrances, Outcome *outcome)
{
    const BinaryFunction *function = binary_function_at(binary, outcome->function);

    if (!function || function->address != outcome->function)
        return REFUSAL_UNKNOWN_ENTRANCE;

    g_autoptr(FlowGraph) graph = flow_graph_new(binary, function);
    if (outcome->needs_rules) {
        outcome->rules = synthesize_cfi(graph, entrances);
        outcome->has_loop = outcome->rules && flow_goes_backward(graph);
    }
    if (!outcome->computes || outcome->refusal)
        return outcome->refusal;
    outcome->patching = patching_new(binary, entrances, graph);
    if (!outcome->patching->refusal && !make_copy(outcome, graph, route_new(graph, outcome->patching)))
        outcome->patching->refusal = REFUSAL_UNMOVABLE;
    if (outcome->patching->refusal) {
        outcome->is_data = !watch_is_code(binary, entrances, graph);
        make_copy(outcome, graph, watch_new(binary, entrances, graph, outcome->patching));
    }
    return outcome->patching->refusal;
}

static void *plan_task(void *data)
{
    PlannerTask *task = data;

    for (size_t i = task->first; i < task->end; i += task->stride)
        task->outcomes[i].refusal = plan_function(task->binary, task->entrances, &task->outcomes[i]);
    return NULL;
}

static size_t count_tasks(Binary *binary, const GArray *functions)
{
    uint64_t size = 0;

    for (unsigned i = 0; i < functions->len; i++) {
        const BinaryFunction *function = binary_function_at(binary, g_array_index(functions, uint64_t, i));

        size += function ? function->size : 0;
    }
    return CLAMP(size / CODE_PER_TASK, 1, MOST_TASKS);
}

static void plan_functions(const char *path, Binary *binary, const Entrances *entrances, GArray *outcomes)
{
    size_t count = count_tasks(binary, entrances->arithmetic);
    PlannerTask tasks[MOST_TASKS];

    for (size_t i = 0; i < count; i++) {
        tasks[i] = (PlannerTask){
            i > 0 ? open_alone(path) : NULL, entrances, (Outcome *)outcomes->data, i, count, outcomes->len};
        if (tasks[i].binary)
            tasks[i].thread = parallel_start_thread("planner", plan_task, &tasks[i], NULL);
    }

    /* The first task is ours, and so is any that got no thread. Routes point into the tasks' binaries only
     * until their copies are made. */
    for (PlannerTask *task = tasks; task < tasks + count; task++) {
        g_autoptr(Binary) own = task->binary;

        if (task->thread) {
            g_thread_join(task->thread);
        } else {
            task->binary = own ? own : binary;
            plan_task(task);
        }
    }
}

static void clear_outcome(void *data)
{
    Outcome *outcome = data;

    g_clear_pointer(&outcome->patching, patching_free);
    g_clear_pointer(&outcome->route, route_free);
    g_clear_pointer(&outcome->copy, copy_free);
    g_clear_pointer(&outcome->pages, g_array_unref);
    g_clear_pointer(&outcome->rules, g_array_unref);
}

static uint64_t address_at(const GArray *addresses, unsigned index)
{
    return addresses && index < addresses->len ? g_array_index(addresses, uint64_t, index) : UINT64_MAX;
}

/* Merges two sorted lists of functions. The second may be NULL. */
static GArray *outcomes_new(const GArray *arithmetic, const GArray *undescribed)
{
    GArray *outcomes = g_array_sized_new(FALSE, FALSE, sizeof(Outcome), arithmetic->len);

    g_array_set_clear_func(outcomes, clear_outcome);
    for (unsigned i = 0, j = 0;;) {
        const uint64_t a = address_at(arithmetic, i), b = address_at(undescribed, j);
        const Outcome outcome = {MIN(a, b), .computes = a <= b, .needs_rules = b <= a};

        if (outcome.function == UINT64_MAX)
            return outcomes;
        g_array_append_val(outcomes, outcome);
        i += outcome.computes;
        j += outcome.needs_rules;
    }
}

GBytes *planner_plan(const char *path, GError **error)
{
    g_autoptr(Binary) binary = open_alone(path);

    if (!binary || binary_is_foreign(binary) || binary_is_truncated(binary))
        return refuse(error, PLAN_REFUSED, "its file cannot be read");

    g_autoptr(Entrances) entrances = entrances_new(binary);
    g_auto(Hazards) hazards = hazards_find(binary, entrances);
    if (hazards.to_process)
        return refuse(error, PLAN_FORBIDDEN, hazards.to_process);

    const GArray *functions = entrances->arithmetic;
    const char *fault = fault_of_file(binary);
    if (fault && functions->len > 0)
        return refuse(error, PLAN_REFUSED, fault);

    /* The functions that a program moves are V8's, which have a calling convention of their own. */
    const bool may_prove = !fault && entrances_next(entrances, USE_MOVED, 0, UINT64_MAX) == UINT64_MAX;
    g_autoptr(GArray) outcomes = outcomes_new(functions, may_prove ? entrances->undescribed : NULL);
    ARRAY_FOR_EACH(Outcome, outcome, outcomes)
        if (outcome->computes && hazards_expose(&hazards, outcome->function))
            outcome->refusal = REFUSAL_EXPOSED;
    plan_functions(path, binary, entrances, outcomes);
    return linker_link(binary->image, (Outcome *)outcomes->data, outcomes->len);
}
