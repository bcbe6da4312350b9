/* A source loop has several clues to who it is. Each is tried on all loops before the next, weaker one, so
 * that a loop whose text is unchanged never loses its partner to one that only moved to its line.
 *
 * A generic loop, such as that of a header's `parallel_for`, runs different kernels. It counts once for each,
 * and its clues are then those of the kernel. */
#include "model/compare/matching.h"

#include <inttypes.h>
#include <string.h>

#include "model/compare/code_figures.h"
#include "model/run/names.h"
#include "profile/run.h"

/* ---- Kernels ----
 *
 * The kernel of a loop: code that was handed to the loop's function and inlined there, such as the lambda or
 * the functor of a `parallel_for`. Loops that share a header's line may have nothing else in common.
 *
 * Each instruction of a loop votes for the call, among those that it was inlined through, that looks most
 * like a kernel. The loops of one inlined copy, such as a vector body and its remainder, vote together. */

typedef struct {
    Id file;      /* NONE if the loop has no kernel, or the profile lacks its code */
    int64_t line; /* the first that has code in any loop with this kernel */
    const char *function;
} Kernel;

typedef enum {
    NO_KERNEL,
    FUNCTOR,         /* an operator(), which may also be the library's own adapter */
    FOREIGN_FUNCTOR, /* one from another directory than the loop */
    CALLBACK,        /* from a file that is no header, or that the loop's function was called from */
} Evidence;

/* An inlined call in one copy of a loop. */
typedef struct {
    Id loop; /* the first of that copy */
    Id call; /* the site that it replaces */
    Evidence evidence;
    int votes;
    Kernel kernel;
    int64_t last_line;
} Candidate;

static bool is_header(const char *path)
{
    static const char *const SOURCES[] = {".c", ".cc", ".cpp", ".cxx", ".C", ".cu", ".hip", NULL};
    const char *extension = strrchr(path, '.');

    return !extension || !g_strv_contains(SOURCES, extension);
}

static bool share_directory(const char *first, const char *second)
{
    const char *slash = strrchr(first, '/');
    const size_t size = slash ? (size_t)(slash + 1 - first) : 0;

    return !strncmp(first, second, size) && !strchr(second + size, '/');
}

/* SITE is inlined in the loop whose head is HEAD. */
static Evidence weigh(const Run *run, const Site *head, const Site *site)
{
    if (site->file == NONE || site->line <= 0 || !site->function)
        return NO_KERNEL;

    const char *path = file_path(run, site->file);
    bool calls_back = !is_header(path);

    for (Id caller = head->parent; caller != NONE; caller = run_site(run, caller)->parent)
        calls_back |= run_site(run, caller)->file == site->file;
    if (calls_back && site->file != head->file)
        return CALLBACK;
    if (!strstr(site->function, "operator()") && !strstr(site->function, "{closure"))
        return NO_KERNEL;
    return share_directory(path, file_path(run, head->file)) ? FUNCTOR : FOREIGN_FUNCTOR;
}

/* The best call between the loop's HEAD and the site ID; of equals, the outermost. */
static Candidate find_candidate(const Run *run, const Site *head, Id id)
{
    Candidate best = {0};

    for (const Site *site; id != NONE; id = site->parent) {
        site = run_site(run, id);
        if (site->parent == head->parent)
            return best;

        const Evidence evidence = weigh(run, head, site);

        if (evidence >= best.evidence)
            best = (Candidate){NONE,      site->parent, evidence, 1, {site->file, site->line, site->function},
                               site->line};
    }
    return (Candidate){0};
}

static int by_loop_and_call(gconstpointer first, gconstpointer second)
{
    const Candidate *a = first, *b = second;

    return COMPARE(a->loop, b->loop) ?: COMPARE(a->call, b->call) ?: COMPARE(a->kernel.file, b->kernel.file) ?:
           strcmp(a->kernel.function, b->kernel.function);
}

static GArray *collect_votes(const Run *run)
{
    GArray *votes = g_array_new(false, false, sizeof(Candidate));

    for (Id id = 0; id < rows_in(run->code_lines); id++) {
        const CodeLine *line = run_code_line(run, id);
        const Loop *loop = line->loop == NONE ? NULL : run_loop(run, line->loop);

        if (!loop || !site_path(run, loop->site))
            continue;

        Candidate vote = find_candidate(run, run_site(run, loop->site), line->site);

        vote.loop = loop->source_loop;
        if (vote.evidence != NO_KERNEL)
            g_array_append_val(votes, vote);
    }
    g_array_sort(votes, by_loop_and_call);
    return votes;
}

/* By loop; only the first of each copy has one. */
static Candidate *elect(const Run *run)
{
    g_autoptr(GArray) all = collect_votes(run);
    const Candidate *votes = (const Candidate *)all->data;
    Candidate *winners = g_new0(Candidate, run->loops->len);

    for (guint i = 0; i < all->len;) {
        Candidate sum = votes[i], *winner = &winners[sum.loop];

        for (i++; i < all->len && !by_loop_and_call(&sum, &votes[i]); i++) {
            sum.votes++;
            sum.kernel.line = MIN(sum.kernel.line, votes[i].kernel.line);
            sum.last_line = MAX(sum.last_line, votes[i].last_line);
        }
        if ((COMPARE(sum.evidence, winner->evidence) ?: COMPARE(sum.votes, winner->votes)) > 0)
            *winner = sum;
    }
    return winners;
}

static int by_line(gconstpointer first, gconstpointer second)
{
    const Kernel *a = &(*(Candidate *const *)first)->kernel, *b = &(*(Candidate *const *)second)->kernel;

    return COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

/* Copies of one kernel need not have code on the same lines, but their lines overlap. */
static void unite_copies(Candidate *winners, Id count)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    Candidate *first = NULL;

    for (Id id = 0; id < count; id++)
        if (winners[id].votes)
            g_ptr_array_add(sorted, &winners[id]);
    g_ptr_array_sort(sorted, by_line);
    for (guint i = 0; i < sorted->len; i++) {
        Candidate *copy = sorted->pdata[i];

        if (first && first->kernel.file == copy->kernel.file && copy->kernel.line <= first->last_line &&
            g_str_equal(first->kernel.function, copy->kernel.function)) {
            first->last_line = MAX(first->last_line, copy->last_line);
            copy->kernel.line = first->kernel.line;
        } else {
            first = copy;
        }
    }
}

/* By loop. The caller frees the array. */
static Kernel *kernels_find(const Run *run)
{
    g_autofree Candidate *winners = elect(run);
    Kernel *kernels = g_new(Kernel, run->loops->len);

    unite_copies(winners, rows_in(run->loops));
    for (Id id = 0; id < rows_in(run->loops); id++) {
        const Candidate *winner = &winners[run_loop(run, id)->source_loop];

        kernels[id] = winner->votes ? winner->kernel : (Kernel){NONE};
    }
    return kernels;
}

/* ---- Source loops ---- */

enum { BY_OWNER_AND_TEXT, BY_FILE_AND_TEXT, BY_HEAD, BY_KERNEL_NAME, BY_ORDER, BY_POSITION, CLUE_COUNT };

/* From the head on. Compilers disagree on where a loop ends, and a profile keeps at least these. */
enum { TEXT_LINES = 3 };

/* All the machine loops whose head is one line: versions, remainders and inlined copies. */
typedef struct {
    char *name, *owner; /* the owner is the function whose text holds it */
    char *family; /* its program and its owner, or its program and a generic loop: where its clues count */
    Id module, file;
    int64_t position; /* its line; without a file, its offset in the function */
    Kernel kernel;
    bool is_generic;
    int program;
    GArray *hotspots;
    char *clues[CLUE_COUNT]; /* NULL where it has none */
    Item *item;
} SourceLoop;

static void source_loop_free(gpointer data)
{
    SourceLoop *loop = data;

    for (int clue = 0; clue < CLUE_COUNT; clue++)
        g_free(loop->clues[clue]);
    g_array_unref(loop->hotspots);
    g_free(loop->name);
    g_free(loop->owner);
    g_free(loop->family);
    g_free(loop);
}

static char *owner_of(const Run *run, const Loop *loop)
{
    Function owner = *run_function(run, loop->function);
    const Site *site = loop->site == NONE ? NULL : run_site(run, loop->site);

    if (site && site->parent != NONE && site->function && !strstr(site->function, "omp_outlined"))
        owner.name = site->function;

    g_autofree char *name = function_match_name(&owner);

    owner.name = name;
    return function_short_name(&owner);
}

/* Of a loop under a directive such as `#pragma omp for`, gcc gives the directive's line and clang the loop's.
 */
static int64_t skip_directives(const Run *run, Id file, int64_t line)
{
    bool continues = false;

    for (const char *text; (text = file_line(run, file, line)); line++) {
        text += strspn(text, " \t");
        if (!continues && *text != '#' && !g_str_has_prefix(text, "!$"))
            break;
        continues = g_str_has_suffix(text, "\\");
    }
    return line;
}

static SourceLoop *source_loop_new(const Run *run, Id id)
{
    const Loop *loop = run_loop(run, id);
    const char *path = site_path(run, loop->site);
    SourceLoop *source = g_new0(SourceLoop, 1);

    source->owner = owner_of(run, loop);
    source->module = run_function(run, loop->function)->module;
    source->hotspots = g_array_new(false, false, sizeof(Id));
    if (path && run_site(run, loop->site)->line > 0) {
        g_autofree char *file = g_path_get_basename(path);

        source->file = run_site(run, loop->site)->file;
        source->position = skip_directives(run, source->file, run_site(run, loop->site)->line);
        source->name = g_strdup_printf("%s:%" PRId64, file, source->position);
    } else {
        source->file = NONE;
        source->position = loop->address - run_function(run, loop->function)->address;
        source->name = loop_id(run, id);
    }
    return source;
}

/* COUNT lines from the loop's head on, without spaces; NULL if the profile lacks the head. */
static char *text_of(const Run *run, const SourceLoop *loop, int count)
{
    GString *text = g_string_new(NULL);
    const char *line;

    for (int i = 0; i < count && (line = file_line(run, loop->file, loop->position + i)); i++)
        for (; *line; line++)
            if (!g_ascii_isspace(*line))
                g_string_append_c(text, *line);
    return g_string_free(text, text->len == 0);
}

/* The loop of each hotspot that is one. */
static GPtrArray *list_loops(const RunModel *model, const Identities *identities, int member)
{
    GPtrArray *loops = g_ptr_array_new();
    g_autofree Kernel *kernels = kernels_find(model->run);

    for (Id id = 0; id < model->flat->hotspot_count; id++) {
        const Hotspot *hotspot = &model->flat->hotspots[id];

        if (hotspot->loop == NONE || hotspot->parent == NONE)
            continue;

        SourceLoop *loop = source_loop_new(model->run, hotspot->loop);

        loop->kernel = kernels[hotspot->loop];
        loop->program = identities_program(identities, member, loop->module);
        g_array_append_val(loop->hotspots, id);
        g_ptr_array_add(loops, loop);
    }
    return loops;
}

/* Generic loops */

/* It lasts when the lines of a header shift. */
static char *generic_key(const Run *run, const SourceLoop *loop)
{
    g_autofree char *file = g_path_get_basename(file_path(run, loop->file)), *head = text_of(run, loop, 1);

    return g_strjoin("\n", file, head ?: loop->name, NULL);
}

/* Adds to GENERIC the keys of those LOOPS whose line has several kernels. */
static void find_generic_loops(const Run *run, const GPtrArray *loops, GHashTable *generic)
{
    g_autoptr(GHashTable) kernels = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < loops->len; i++) {
        SourceLoop *loop = loops->pdata[i];
        const Kernel *other = g_hash_table_lookup(kernels, loop->name);

        if (loop->kernel.file == NONE)
            continue;
        if (other && (other->file != loop->kernel.file || other->line != loop->kernel.line))
            g_hash_table_add(generic, generic_key(run, loop));
        g_hash_table_insert(kernels, loop->name, &loop->kernel);
    }
}

/* A generic loop takes the place and the name of its kernel. */
static void settle_loop(const Run *run, SourceLoop *loop, GHashTable *generic)
{
    g_autofree char *key = loop->kernel.file == NONE ? NULL : generic_key(run, loop);

    loop->is_generic = key && g_hash_table_contains(generic, key);
    loop->family = g_strdup_printf("%d %s", loop->program, loop->is_generic ? key : loop->owner);
    if (!loop->is_generic)
        return;

    g_autofree char *file = g_path_get_basename(file_path(run, loop->kernel.file)), *head = loop->name;

    loop->file = loop->kernel.file;
    loop->position = loop->kernel.line;
    loop->name = g_strdup_printf("%s:%" PRId64 " in %s", file, loop->position, head);
    g_free(loop->owner);
    loop->owner = function_short_name(&(Function){.name = loop->kernel.function});
}

/* Clues */

static int compare_loops(gconstpointer first, gconstpointer second)
{
    const SourceLoop *a = *(SourceLoop *const *)first, *b = *(SourceLoop *const *)second;

    return strcmp(a->family, b->family) ?: COMPARE(a->position, b->position);
}

/* Takes the LISTED loops, and merges those of one line. By family, then in the order of the source. */
static GPtrArray *gather_loops(const Run *run, const GPtrArray *listed, GHashTable *generic)
{
    GPtrArray *loops = g_ptr_array_new_with_free_func(source_loop_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < listed->len; i++) {
        SourceLoop *loop = listed->pdata[i];

        settle_loop(run, loop, generic);

        char *key = g_strdup_printf("%d %d %s", loop->program, loop->file, loop->name);
        SourceLoop *first = g_hash_table_lookup(seen, key);

        g_hash_table_insert(seen, key, first ?: loop);
        if (first) {
            g_array_append_vals(first->hotspots, loop->hotspots->data, loop->hotspots->len);
            source_loop_free(loop);
        } else {
            g_ptr_array_add(loops, loop);
        }
    }
    g_ptr_array_sort(loops, compare_loops);
    return loops;
}

/* It is the one at INDEX among its family's COUNT loops. */
static void find_clues(const Run *run, SourceLoop *loop, guint index, guint count)
{
    g_autofree char *text = text_of(run, loop, TEXT_LINES), *head = text_of(run, loop, 1);

    if (text && head) {
        g_autofree char *file = g_path_get_basename(run_file(run, loop->file)->path);

        loop->clues[BY_OWNER_AND_TEXT] = g_strjoin("\n", "text", loop->family, text, NULL);
        loop->clues[BY_FILE_AND_TEXT] =
            g_strdup_printf("file\n%d %d\n%s\n%s", loop->program, loop->is_generic, file, text);
        loop->clues[BY_HEAD] = g_strjoin("\n", "head", loop->family, head, NULL);
    }
    if (loop->is_generic && !strstr(loop->kernel.function, "lambda"))
        loop->clues[BY_KERNEL_NAME] = g_strdup_printf("kernel\n%d\n%s", loop->program, loop->kernel.function);

    /* Without lines, order and position are those of the machine code, which another binary does not keep. */
    const char *binary = loop->file == NONE ? run_module(run, loop->module)->build_id ?: "" : "";

    loop->clues[BY_ORDER] =
        g_strdup_printf("order\n%s\n%u/%u %s", loop->family, index, count, count > 1 ? binary : "");
    loop->clues[BY_POSITION] =
        g_strdup_printf("place\n%s\n%" PRId64 " %s", loop->family, loop->position, binary);
}

static void find_all_clues(const Run *run, const GPtrArray *all)
{
    SourceLoop **loops = (SourceLoop **)all->pdata;

    for (guint first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && g_str_equal(loops[end]->family, loops[first]->family))
            end++;
        for (guint i = first; i < end; i++)
            find_clues(run, loops[i], i - first, end - first);
    }
}

/* Matching */

static void adopt(SourceLoop *loop, Item *item, int member)
{
    loop->item = item;
    item_add(item, member, 0);
}

/* KNOWN has, for each clue of the earlier members, the items that it fits. */
static void follow_clue(GHashTable *known, SourceLoop *loop, int clue, int member)
{
    const GPtrArray *items = loop->clues[clue] ? g_hash_table_lookup(known, loop->clues[clue]) : NULL;

    for (guint i = 0; items && i < items->len && !loop->item; i++)
        if (!((Item *)items->pdata[i])->measurements[member].present)
            adopt(loop, items->pdata[i], member);
}

static void remember_clues(GHashTable *known, const SourceLoop *loop)
{
    for (int clue = 0; clue < CLUE_COUNT; clue++) {
        if (!loop->clues[clue])
            continue;

        GPtrArray *items = g_hash_table_lookup(known, loop->clues[clue]);

        if (!items)
            g_hash_table_insert(known, g_strdup(loop->clues[clue]), items = g_ptr_array_new());
        g_ptr_array_add(items, loop->item);
    }
}

static void measure_loops(const RunModel *model, const GPtrArray *loops, int member)
{
    g_autofree Item **items = g_new0(Item *, model->flat->hotspot_count);

    for (guint i = 0; i < loops->len; i++) {
        const SourceLoop *loop = loops->pdata[i];

        for (guint k = 0; k < loop->hotspots->len; k++)
            items[g_array_index(loop->hotspots, Id, k)] = loop->item;
    }
    measure_code(model, items, member);
}

/* Loops of one name in several programs say which program they are of. */
static void qualify_namesakes(const Run *run, const GPtrArray *loops)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < loops->len; i++) {
        SourceLoop *loop = loops->pdata[i];
        const SourceLoop *pair[] = {loop, g_hash_table_lookup(by_name, loop->name)};

        for (int k = 0; k < 2 && pair[1] && pair[1]->program != loop->program; k++)
            if (!pair[k]->item->qualifier)
                pair[k]->item->qualifier = g_strdup(run_module(run, pair[k]->module)->name);
        g_hash_table_insert(by_name, loop->name, loop);
    }
}

static void match_member(Comparison *comparison, GHashTable *known, const GPtrArray *loops, int member)
{
    for (int clue = 0; clue < CLUE_COUNT; clue++)
        for (guint i = 0; i < loops->len; i++)
            follow_clue(known, loops->pdata[i], clue, member);
    for (guint i = 0; i < loops->len; i++) {
        SourceLoop *loop = loops->pdata[i];

        if (!loop->item)
            adopt(loop, comparison_item(comparison, SUBJECT_LOOPS, NULL, loop->name, loop->owner), member);
        remember_clues(known, loop);
    }
}

void match_loops(Comparison *comparison, const RunModel *const *models, const Identities *identities)
{
    g_autoptr(GPtrArray) listed = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) generic = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);

    for (int member = 0; member < comparison->member_count; member++) {
        g_ptr_array_add(listed, list_loops(models[member], identities, member));
        find_generic_loops(models[member]->run, listed->pdata[member], generic);
    }
    for (int member = 0; member < comparison->member_count; member++) {
        const Run *run = models[member]->run;
        g_autoptr(GPtrArray) loops = gather_loops(run, listed->pdata[member], generic);

        find_all_clues(run, loops);
        match_member(comparison, known, loops, member);
        qualify_namesakes(run, loops);
        measure_loops(models[member], loops, member);
    }
}
