/* The table `callers`: the call paths that lead to a loop or function, each from its nearest caller outwards.
 */
#include "model/run/names.h"
#include "tables/focus/rows.h"

enum { PATHS_AT_A_GLANCE = 4, FRAMES_AT_A_GLANCE = 12 };

static const Column COLUMNS[] = {
    HEAT_COLUMNS,
    INTEGER_COLUMN("path", "Path", "Path", ONLY_DATA, "the number of the call path; 1 took the most time"),
    INTEGER_COLUMN("depth", "Depth", "Depth", ONLY_DATA,
                   "0 for the function itself, with the figures of the path; 1 for its caller, and so on"),
    TEXT_COLUMN("function", "Function", "Function", ONLY_DATA, "the readable name of the frame's function"),
    BOOLEAN_COLUMN("inlined", "Inlined", "Inlined", ONLY_DATA, "whether it was inlined into the next"),
    TEXT_COLUMN("file", "File", "File", ONLY_DATA, "the source file of the call"),
    INTEGER_COLUMN("line", "Line", "Line", ONLY_DATA, "the line of the call"),
    TEXT_COLUMN("listing", "Call Path", "Call path", LISTED | IS_LABEL | NOT_IN_DATA,
                "the frame, for people"),
    TEXT_COLUMN("place", "At", "At", LISTED | CUT_START | NOT_IN_DATA, "the file and line, for people"),
    TEXT_COLUMN("module", "Module", "Module", LISTED, "the executable or library that holds the function"),
    TEXT_COLUMN("truncated", "Truncated", "Truncated", ONLY_DATA,
                "at depth 0, why the outer callers are missing"),
};

typedef struct {
    Id entry; /* a stack that ends in the focus, and whose callers are the path */
    Heat heat;
} Path;

/* For each stack, the outermost of its frames in the focus: recursion makes no new path. */
static Id *find_entries(const Focus *focus)
{
    const Run *run = focus->model->run;
    Id *entries = g_new0(Id, run->stacks->len);

    for (Id id = 0; id < rows_in(run->stacks); id++) {
        const Id parent = run_stack(run, id)->parent;

        entries[id] = parent != NONE && entries[parent] != NONE ? entries[parent] : focus->inner_frames[id];
    }
    return entries;
}

/* Calls from one line are one, however often the compiler has copied them. */
static GBytes *path_key(const Run *run, Id entry)
{
    GByteArray *key = g_byte_array_new();
    const guint8 end = run_stack(run, entry)->end;

    g_byte_array_append(key, &end, 1);
    for (Id id = run_stack(run, entry)->parent; id != NONE; id = run_stack(run, id)->parent) {
        const Location *call = run_location(run, run_stack(run, id)->location);
        const Id frame[] = {call->function, call->site};

        g_byte_array_append(key, (const guint8 *)frame, sizeof frame);
    }
    return g_byte_array_free_to_bytes(key);
}

static int compare_paths(gconstpointer first, gconstpointer second)
{
    return COMPARE(heat_ns(&(*(Path *const *)second)->heat), heat_ns(&(*(Path *const *)first)->heat));
}

static GPtrArray *find_paths(const Focus *focus)
{
    const Run *run = focus->model->run;
    g_autofree Id *entries = find_entries(focus);
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

    for (Id row = 0; row < rows_in(run->stack_times); row++) {
        const StackTime *time = run_stack_time(run, row);
        const Heat heat = focus_heat_of(focus, time);

        if (!heat_ns(&heat))
            continue;

        g_autoptr(GBytes) key = path_key(run, entries[time->stack]);
        Path *path = g_hash_table_lookup(known, key);

        if (!path) {
            path = g_new0(Path, 1);
            path->entry = entries[time->stack];
            g_ptr_array_add(paths, path);
            g_hash_table_insert(known, g_steal_pointer(&key), path);
        }
        heat_add(&path->heat, &heat);
    }
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

/* The row of a call at SITE, which may be NONE, in FUNCTION or in code inlined into it. */
static void set_frame(Table *table, const Run *run, Id function, Id site, guint number, int depth)
{
    const Site *call = site == NONE ? NULL : run_site(run, site);
    const bool inlined = call && call->parent != NONE;
    const char *name = inlined && call->function ? call->function : run_function(run, function)->name;

    table_set_integer(table, "path", number);
    table_set_integer(table, "depth", depth);
    table_set_text(table, "function", name);
    table_set_boolean(table, "inlined", inlined);
    table_set_text(table, "listing",
                   table_keep(table, "%s%s%s", depth ? "  ← " : "", name, inlined ? " (inlined)" : ""));
    focus_set_site(table, run, site);
    table_set_text(table, "module", run_module(run, run_function(run, function)->module)->name);
}

static const Function *function_at(const Run *run, Id stack)
{
    return run_function(run, run_location(run, run_stack(run, stack)->location)->function);
}

/* Whether the frame is the C library's, on its way to main. The last of those may have no symbol. */
static bool starts_main(const Run *run, Id stack)
{
    const Function *function = function_at(run, stack);
    const Id parent = run_stack(run, stack)->parent;

    if (!function->symbol && parent != NONE && function_at(run, parent)->module == function->module)
        function = function_at(run, parent);
    return function->symbol && g_str_has_prefix(function->symbol, "__libc_start_");
}

static void add_path(Table *table, const Focus *focus, const Path *path, guint number, Audience audience)
{
    const Run *run = focus->model->run;
    const Stack *entry = run_stack(run, path->entry);
    int depth = 0;

    focus_add_row(table, focus, &path->heat);
    set_frame(table, run, focus->function, NONE, number, depth);
    table_set_text(table, "truncated", stack_end_name(entry->end));
    for (Id id = entry->parent; id != NONE; id = run_stack(run, id)->parent) {
        const Location *call = run_location(run, run_stack(run, id)->location);
        Id site = call->site;

        if (audience == FOR_A_GLANCE && starts_main(run, id))
            return;
        if (audience == FOR_A_GLANCE && depth >= FRAMES_AT_A_GLANCE) {
            focus_add_remark(table, focus, NULL, "  ← …");
            return;
        }
        do {
            focus_add_row(table, focus, NULL);
            set_frame(table, run, call->function, site, number, ++depth);
        } while (site != NONE && (site = run_site(run, site)->parent) != NONE);
    }
    if (audience != FOR_PROGRAMS && entry->end != STACK_COMPLETE)
        focus_add_remark(table, focus, NULL,
                         table_keep(table, "  ← (unknown: %s)", stack_end_name(entry->end)));
}

static void add_rows(Table *table, const Focus *focus, Audience audience)
{
    g_autoptr(GPtrArray) paths = find_paths(focus);
    const bool folds = audience == FOR_A_GLANCE && paths->len > PATHS_AT_A_GLANCE + 1;
    const guint shown = folds ? PATHS_AT_A_GLANCE : paths->len;
    Heat rest = {0};

    for (guint i = 0; i < paths->len; i++) {
        const Path *path = paths->pdata[i];

        if (i < shown)
            add_path(table, focus, path, i + 1, audience);
        else
            heat_add(&rest, &path->heat);
    }
    if (folds)
        focus_add_remark(table, focus, &rest, table_keep(table, "… %u more paths", paths->len - shown));
}

const TableType CALLERS_TABLE = {
    .name = "callers",
    .heading = "Callers",
    .columns = COLUMNS_OF(COLUMNS),
    .help = "the call paths that lead to it",
    .is_listing = true,
    .of_focus = add_rows,
};
