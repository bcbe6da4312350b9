/* Takes each function with arithmetic through patching.c, route.c and copy.c, and each without unwind data
 * through synthesize_cfi.c. Those that are refused get a watch. linker.c joins the results. */
#include "count/planner.h"

#include "base/array.h"
#include "base/parallel.h"
#include "binary/instruction.h"
#include "binary/native/scan.h"
#include "binary/private.h"
#include "binary/work.h"
#include "count/hazards.h"
#include "count/linker.h"
#include "count/native/movable.h"
#include "count/route.h"
#include "count/synthesize_cfi.h"
#include "format/plan.h"

/* ---- Watches: the entries into a refused function are counted, to prove that no arithmetic is missing ----
 *
 * Not all ways within a refused function are known, so a watch is more careful than other patches. It lies on
 * the straight run from a way in, which is code whatever the rest may be. It replaces several instructions
 * only where every jump is known, and none leads between them. */

typedef struct {
    const Entrances *entrances;
    const FlowGraph *graph;
    bool knows_all_ways, may_hold_data;
    GArray *pieces;
} Watcher;

/* The first address from START up to END at which control may come from outside, or END. */
static uint64_t next_way_in(const Entrances *entrances, uint64_t start, uint64_t end)
{
    return entrances_next(entrances, USE_ENTERED, start, entrances_next(entrances, USE_CALLED, start, end));
}

/* Tables among the code seem to call each other, so a call proves something only if it comes from code. */
static bool is_proven_code(const Entrances *entrances, const BinaryFunction *function)
{
    const uint64_t entry = function->address;

    return entrances_any(entrances, USE_DESCRIBED, entry, entry + 1) ||
           entrances_any(entrances, USE_VOUCHED, entry, entry + 1) ||
           (function->symbol && entrances_any(entrances, USE_CALLED, entry, entry + 1));
}

/* Whether something points to the entry, and all the ways from there are well formed, with arithmetic on one.
 */
static bool could_be_called(const Entrances *entrances, const FlowGraph *graph)
{
    const uint64_t entry = graph->function->address;
    g_autofree bool *is_reached = g_new0(bool, graph->block_count);
    Work work = {0};
    bool leaves = false;

    flow_reach(graph, graph->entry, is_reached);
    for (int i = 0; i < graph->block_count; i++) {
        if (!is_reached[i])
            continue;
        if (graph->blocks[i].ending == BLOCK_STOPS || graph->blocks[i].ending == BLOCK_UNRESOLVED)
            return false;

        const Work own = work_of_block(&graph->blocks[i]);

        work_add(&work, &own);
        leaves |= graph->blocks[i].ending == BLOCK_LEAVES;
    }
    return leaves && work.sp_flops + work.dp_flops > 0 &&
           !entrances_any(entrances, USE_READ, entry, entry + 1) &&
           (entrances_any(entrances, USE_TAKEN, entry, entry + 1) ||
            entrances_any(entrances, USE_GUESSED, entry, entry + 1));
}

/* Whether anything suggests that the refused function can run: false for a table that lies among the code.
 * Otherwise, code is what is never read, and decodes from its start to well beyond its end: a few bytes
 * of a table may do so by chance. */
static bool watch_is_code(Binary *binary, const Entrances *entrances, const FlowGraph *graph)
{
    enum { BEYOND = 256 };
    const uint64_t start = graph->function->address, end = span_end(graph->function);
    const Code whole = image_code_between(binary->image, start, end);
    Code code = image_code_between(binary->image, start, end + 2 * BEYOND);
    Instruction instruction;

    if (is_proven_code(entrances, graph->function) || could_be_called(entrances, graph))
        return true;
    while (code.address < end + BEYOND && instruction_next(&code, &instruction))
        if (instruction.kind == INSTRUCTION_INVALID)
            return false;
    return !entrances_any(entrances, USE_READ, start, end) &&
           !work_of_block(&(Block){start, start + whole.size, whole.bytes}).unknown;
}

/* Whether a patch may replace the instructions from START up to END, of which there are SEVERAL or one. */
static bool may_replace(const Watcher *watcher, uint64_t start, uint64_t end, bool several)
{
    for (int use = 0; use < USE_COUNT; use++)
        if ((several || use != USE_GUESSED) && entrances_any(watcher->entrances, use, start + 1, end))
            return false;
    return !entrances_any(watcher->entrances, USE_READ, start, end) && (!several || watcher->knows_all_ways);
}

/* The end of what a patch at START in BLOCK would replace, or 0 if it may not. */
static uint64_t patch_end(const Watcher *watcher, const Block *block, uint64_t start)
{
    const Code code = block_code(block);
    Movable movable;
    Scan scan;

    for (uint64_t address = start; address < block->end; address += scan.size) {
        scan_instruction(&code, address, &scan);
        if (scan.kind == SCAN_CALL || scan.kind == SCAN_MARKER ||
            !movable_decode(&movable, address, block->bytes + (address - block->address), scan.size))
            return 0;
        if (address + scan.size - start >= PLAN_JUMP_SIZE)
            return may_replace(watcher, start, address + scan.size, address > start) ? address + scan.size
                                                                                     : 0;
    }
    return 0;
}

/* Ways in come in the order of their addresses, so an earlier one may have passed this one on its run. */
static bool is_ahead_of_watch(const Watcher *watcher, const Block *block, uint64_t way_in)
{
    const GArray *pieces = watcher->pieces;
    const uint64_t last = pieces->len ? g_array_index(pieces, Piece, pieces->len - 1).address : 0;

    return way_in <= last && last < block->end;
}

/* A watch there would slow a loop, and count its iterations. */
static bool is_jumped_back_to(const FlowGraph *graph, int block)
{
    for (int i = block; i < graph->block_count; i++)
        for (int j = 0; j < graph->blocks[i].successor_count; j++)
            if (graph->blocks[i].successors[j] == block)
                return true;
    return false;
}

static bool watch_way_in(Watcher *watcher, uint64_t way_in)
{
    const int index = flow_block_at(watcher->graph, way_in);

    if (index == NO_BLOCK)
        return false;

    const Block *block = &watcher->graph->blocks[index];
    if (block->is_landing_pad && block->address == way_in) /* the function had been entered before */
        return true;
    if (is_ahead_of_watch(watcher, block, way_in))
        return true;
    if (is_jumped_back_to(watcher->graph, index) ||
        (watcher->may_hold_data && way_in != watcher->graph->function->address))
        return false;

    Work work = {0};
    for (uint64_t address = block->address, next = address; work_next(block, &next, &work); address = next) {
        if (next <= way_in)
            continue;
        if (address < way_in || work.calls)
            return false;

        const uint64_t end = patch_end(watcher, block, address);
        if (end) {
            const Piece piece = {address,  end,      block->bytes + (address - block->address),
                                 NO_PIECE, NO_PIECE, 0};

            g_array_append_val(watcher->pieces, piece);
            return true;
        }
    }
    return false;
}

/* A pointer to the start of a block is the function's own label, and one to bytes that nothing reaches is its
 * table. Any other may be called. */
static bool has_foreign_pointer(const Watcher *watcher, const BinaryFunction *part, const bool *reached)
{
    for (uint64_t address = part->address, end = span_end(part);
         (address = entrances_next(watcher->entrances, USE_TAKEN, address, end)) < end; address++) {
        const int block = flow_block_at(watcher->graph, address);

        if (block != NO_BLOCK && reached[block] && watcher->graph->blocks[block].address != address &&
            next_way_in(watcher->entrances, address, end) != address)
            return true;
    }
    return false;
}

static bool watch_part(Watcher *watcher, const BinaryFunction *part, const bool *reached)
{
    /* A cold part has an unwind entry, but only its function leads to its start. */
    const uint64_t start = part->address + (part != watcher->graph->function), end = span_end(part);

    for (uint64_t address = start; (address = next_way_in(watcher->entrances, address, end)) < end; address++)
        if (!watch_way_in(watcher, address))
            return false;
    return !has_foreign_pointer(watcher, part, reached);
}

/* The other refusals say that the program minds its code being changed. */
static bool allows_watch(Refusal refusal)
{
    return refusal == REFUSAL_UNRESOLVED_JUMP || refusal == REFUSAL_UNKNOWN_ENTRANCE ||
           refusal == REFUSAL_NO_ROOM || refusal == REFUSAL_NOT_CODE || refusal == REFUSAL_UNMOVABLE ||
           refusal == REFUSAL_UNKNOWN_INSTRUCTION;
}

/* Gives PATCHING, which has a refusal, a patch soon after each way in from outside. Each leads to a piece
 * that counts in counter 0, and goes back to the original. NULL, and no patch, if one of them has no safe
 * place. */
static Route *watch_new(Binary *binary, const Entrances *entrances, const FlowGraph *graph,
                        Patching *patching)
{
    const BinaryFunction *function = graph->function, *cold = binary_cold_part(binary, function);
    const uint64_t entry = function->address;

    g_array_set_size(patching->patches, 0);
    if (!allows_watch(patching->refusal) || graph->entry == NO_BLOCK ||
        !is_proven_code(entrances, function) || entrances_any(entrances, USE_MOVED, entry, entry + 1))
        return NULL;

    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_autofree bool *reached = g_new0(bool, graph->block_count);
    Watcher watcher = {entrances, graph,
                       graph->unresolved_jumps == 0 &&
                           !entrances_any(entrances, USE_OBSCURE, entry, entry + 1),
                       patching->refusal == REFUSAL_NOT_CODE, pieces};

    flow_reach(graph, graph->entry, reached);
    if (!watch_part(&watcher, function, reached) || (cold && !watch_part(&watcher, cold, reached)))
        return NULL;

    Route *route = g_new(Route, 1);
    *route = (Route){g_array_ref(pieces), g_array_new(FALSE, FALSE, sizeof(int)), 1, g_bytes_new(NULL, 0)};
    for (int i = 0; i < (int)pieces->len; i++) {
        g_array_append_val(route->entries, i);
        g_array_append_val(patching->patches, g_array_index(pieces, Piece, i).address);
    }
    return route;
}

/* ---- Tasks ---- */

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
