/* A loop's instructions come from many frames: the function's own text, and each call that was inlined. The
 * loop is written in the deepest frame that holds all its tests and most of its work. Seen from that frame,
 * inlined code is the line of its call; the first test is the head, and the lines that can be trusted give
 * the range.
 *
 * A frame is named here by any site in it. */
#include "binary/loops/extent.h"

#include <string.h>

static bool in_same_frame(const SourceSite *a, const SourceSite *b)
{
    return a->inlined_at == b->inlined_at && g_strcmp0(a->function, b->function) == 0;
}

/* SITE, or the call in FRAME that it was inlined through. NULL if it is from elsewhere. */
static const SourceSite *seen_from(const SourceSite *frame, const SourceSite *site)
{
    while (site && !in_same_frame(frame, site))
        site = site->inlined_at;
    return site;
}

bool extent_on_same_line(const SourceSite *a, const SourceSite *b)
{
    return a->line == b->line && a->file == b->file && in_same_frame(a, b);
}

/* The head */

static bool holds_tests(const SourceSite *frame, const GArray *tests)
{
    for (guint i = 0; i < tests->len; i++)
        if (!seen_from(frame, g_array_index(tests, LoopTest, i).site))
            return false;
    return true;
}

/* Not all of it: the loads of an inlined function's arguments keep the line of the call. */
static bool holds_most_work(const SourceSite *frame, const Clues *clues, int loop)
{
    static const int WEIGHTS[] = {[CLUE_SHUFFLE] = 0, [CLUE_WEAK] = 1, [CLUE_STRONG] = 4};
    int64_t inside = 0, outside = 0;

    for (int nested = loop; nested < clues->loops[loop].end; nested++) {
        const GArray *own = clues->loops[nested].own;

        for (guint i = 0; i < own->len; i++) {
            const Clue *clue = &g_array_index(own, Clue, i);
            *(seen_from(frame, clue->site) ? &inside : &outside) += WEIGHTS[clue->strength];
        }
    }
    return inside >= 3 * outside;
}

static const SourceSite *any_site(const Clues *clues, int loop)
{
    const LoopClues *found = &clues->loops[loop];

    if (found->tests->len)
        return g_array_index(found->tests, LoopTest, 0).site;
    return found->own->len ? g_array_index(found->own, Clue, found->own->len - 1).site : NULL;
}

static const SourceSite *find_frame(const Clues *clues, int loop)
{
    const SourceSite *frame = any_site(clues, loop);

    while (frame && frame->inlined_at &&
           !(holds_tests(frame, clues->loops[loop].tests) && holds_most_work(frame, clues, loop)))
        frame = frame->inlined_at;
    return frame;
}

static bool precedes(const SourceSite *a, const SourceSite *b)
{
    return a->line != b->line ? a->line < b->line : a->column < b->column;
}

static bool has_statement_at(const GArray *own, const SourceSite *site)
{
    for (guint i = 0; i < own->len; i++) {
        const Clue *clue = &g_array_index(own, Clue, i);

        if (clue->strength == CLUE_STRONG && seen_from(site, clue->site) == site)
            return true;
    }
    return false;
}

static LoopHead find_head(const Clues *clues, int loop)
{
    const LoopClues *found = &clues->loops[loop];
    LoopHead head = {find_frame(clues, loop)};

    if (!head.site || !head.site->file || head.site->line <= 0)
        return (LoopHead){0};
    for (guint i = 0; i < found->tests->len; i++) {
        const LoopTest *test = &g_array_index(found->tests, LoopTest, i);
        const SourceSite *site = seen_from(head.site, test->site);

        if (!site || site->file != head.site->file || site->line <= 0)
            continue;
        if (precedes(site, head.site))
            head = (LoopHead){site};
        head.ends_parent |= site == head.site && test->leaves_parent;
    }
    head.is_doubtful = has_statement_at(found->own, head.site);
    return head;
}

/* gcc gives the test of an OpenMP loop no line, so it continues the body's last. The branch that skips an
 * empty share of the iterations has the line of the loop or of its directive. */
static bool takes_guard(const Clues *clues, const LoopHead *heads, int loop)
{
    const SourceSite *head = heads[loop].site, *guard = clues->loops[loop].guard;
    bool is_lost = heads[loop].is_doubtful;

    if (!head || !guard || !in_same_frame(head, guard) || guard->file != head->file ||
        guard->line >= head->line)
        return false;
    for (int nested = loop + 1; nested < clues->loops[loop].end && !is_lost; nested++) {
        const SourceSite *inner = seen_from(head, heads[nested].site);
        is_lost = inner && inner->line <= head->line;
    }
    return is_lost;
}

LoopHead *extent_find_heads(const LoopForest *forest, const Clues *clues)
{
    LoopHead *heads = g_new(LoopHead, forest->loop_count);

    for (int loop = 0; loop < forest->loop_count; loop++)
        heads[loop] = find_head(clues, loop);
    for (int loop = 0; loop < forest->loop_count; loop++) {
        int parent = forest->loops[loop].parent;
        const SourceSite *guard = clues->loops[loop].guard;

        /* With the same guard, the parent is the loop over this one's chunks. */
        if (takes_guard(clues, heads, loop))
            heads[loop] =
                (LoopHead){guard, .ends_parent = parent != NO_LOOP && clues->loops[parent].guard == guard};
    }
    return heads;
}

/* The lines */

static bool in_standard_library(const SourceSite *site)
{
    const char *file = site->file ?: "";

    return strstr(file, "/include/c++/") || g_str_has_prefix(file, "/rustc/") ||
           strstr(file, "/rustlib/src/rust/");
}

static bool in_lambda(const SourceSite *site)
{
    return site->function && (strstr(site->function, "operator()") || strstr(site->function, "{closure"));
}

/* To its author, a call of std::transform is the loop, as an array assignment is in Fortran. */
static const SourceSite *users_site(const SourceSite *head)
{
    const SourceSite *site = head;

    while (site && in_standard_library(site))
        site = site->inlined_at;
    return site && site->file && site->line > 0 ? site : head;
}

/* Where SITE shows in the text of the loop at HEAD, or NULL. A lambda that the loop's own statement passes to
 * the standard library is part of that text. */
static const SourceSite *shown_at(const SourceSite *head, const SourceSite *site)
{
    const SourceSite *lambda = NULL;

    for (; site && !in_same_frame(head, site); site = site->inlined_at)
        if (site->file == head->file && site->line >= head->line && site->inlined_at &&
            in_standard_library(site->inlined_at) && in_lambda(site))
            lambda = site;
    if (!site || site->file != head->file || site->line <= 0)
        return NULL;
    return lambda && site == head && !in_standard_library(head) ? lambda : site;
}

static void widen(LoopAnatomy *loop, int first_line, int last_line)
{
    loop->first_line = MIN(loop->first_line, first_line);
    loop->last_line = MAX(loop->last_line, last_line);
}

/* Weak clues before the head are mostly of declarations and enclosing loops. They are the body only if
 * nothing else is, as in `do … while`. */
static void measure_own_lines(LoopAnatomy *loop, const GArray *own, bool has_body, int function_line)
{
    int head_line = loop->site->line, first_weak_line = head_line;

    loop->first_line = loop->last_line = head_line;
    for (guint i = 0; i < own->len; i++) {
        const Clue *clue = &g_array_index(own, Clue, i);
        const SourceSite *site = shown_at(loop->site, clue->site);

        if (clue->strength == CLUE_SHUFFLE)
            continue;
        loop->mixed_files |= clue->site->file != loop->site->file;
        if (!site || site->line <= function_line)
            continue;
        if (clue->strength == CLUE_STRONG || site->line > head_line)
            widen(loop, site->line, site->line);
        else
            first_weak_line = MIN(first_weak_line, site->line);
    }
    if (!has_body && loop->last_line == head_line)
        widen(loop, first_weak_line, head_line);
}

/* Returns whether PARENT has grown. */
static bool enclose(LoopAnatomy *parent, const LoopAnatomy *child)
{
    const SourceSite *site = shown_at(parent->site, child->site);
    int span = parent->last_line - parent->first_line;

    parent->mixed_files |= child->mixed_files || child->site->file != parent->site->file;
    if (site == child->site)
        widen(parent, child->first_line, child->last_line);
    else if (site)
        widen(parent, site->line, site->line);
    return parent->last_line - parent->first_line > span;
}

/* Gives all copies of a source loop the same lines, and each parent those of its children. Returns whether
 * any loop has grown. */
static bool share_lines(Anatomy *anatomy)
{
    bool grown = false;

    for (int index = anatomy->forest->loop_count - 1; index >= 0; index--) {
        LoopAnatomy *loop = &anatomy->loops[index], *first = &anatomy->loops[loop->source_loop];
        int parent = anatomy->forest->loops[index].parent;

        if (!loop->site)
            continue;
        grown |= enclose(first, loop);
        grown |= enclose(loop, first);
        if (parent != NO_LOOP && anatomy->loops[parent].site)
            grown |= enclose(&anatomy->loops[parent], loop);
    }
    return grown;
}

static bool is_earlier(const SourceSite *site, const SourceSite *than)
{
    const SourceSite *seen = seen_from(site, than);

    return seen && seen->file == site->file && precedes(site, seen);
}

/* A vector loop may have lost the line of its test, but the iterations that are written out after it have
 * not. */
static const SourceSite *best_head(const LoopHead *head, const LoopClues *clues, int function_line)
{
    const SourceSite *next = clues->next_test;

    return head->is_doubtful && next && next->line > function_line && in_same_frame(next, head->site) &&
                   is_earlier(next, head->site)
               ? next
               : head->site;
}

/* The best head among the copies of each source loop goes to the first copy. */
static void choose_sites(Anatomy *anatomy, const Clues *clues, const LoopHead *heads)
{
    for (int index = 0; index < anatomy->forest->loop_count; index++) {
        LoopAnatomy *first = &anatomy->loops[anatomy->loops[index].source_loop];
        const SourceSite *site = best_head(&heads[index], &clues->loops[index], anatomy->source.line);

        if (site && (!first->site || is_earlier(site, first->site)))
            first->site = site;
    }
}

/* The test that skips an inner loop may have been hoisted, and so taken for the guard of the outer one. */
static void pass_hoisted_guards(Anatomy *anatomy, const Clues *clues)
{
    for (int index = 0; index < clues->loop_count; index++) {
        const int parent = anatomy->forest->loops[index].parent;

        if (parent == NO_LOOP || !clues->loops[parent].outer_guard)
            continue;

        const LoopClues *around = &clues->loops[parent];
        LoopAnatomy *outer = &anatomy->loops[anatomy->loops[parent].source_loop];
        const LoopAnatomy *inner = &anatomy->loops[anatomy->loops[index].source_loop];

        if (outer != inner && outer->site == around->guard && inner->site &&
            extent_on_same_line(inner->site, around->guard) && is_earlier(around->outer_guard, around->guard))
            outer->site = around->outer_guard;
    }
}

void extent_find_lines(Anatomy *anatomy, const Clues *clues, const LoopHead *heads)
{
    choose_sites(anatomy, clues, heads);
    pass_hoisted_guards(anatomy, clues);
    for (int index = 0; index < clues->loop_count; index++) {
        LoopAnatomy *loop = &anatomy->loops[index];

        if (!anatomy->loops[loop->source_loop].site)
            continue;
        loop->site = users_site(anatomy->loops[loop->source_loop].site);

        bool in_function = !loop->site->inlined_at && loop->site->file == anatomy->source.file &&
                           anatomy->source.line <= loop->site->line;
        bool has_body = heads[index].is_doubtful || clues->loops[index].end > index + 1;
        measure_own_lines(loop, clues->loops[index].own, has_body, in_function ? anatomy->source.line : 0);
    }
    while (share_lines(anatomy))
        continue;
}
