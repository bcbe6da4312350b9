/* Each instruction of a loop votes for the call, among those that it was inlined through, that looks most
 * like a kernel. The loops of one inlined copy, such as a vector body and its remainder, vote together. */
#include "model/compare/kernels.h"

#include <string.h>

#include "model/run/names.h"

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

Kernel *kernels_find(const Run *run)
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
