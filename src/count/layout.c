#include "count/layout.h"

enum {
    INSTRUCTIONS_PER_INCREMENT = 28, /* enough to hide its latency. More rounds slow loops of few trips */
    MOST_ROUNDS = 8,
    LONGEST_UNROLLED = 24, /* instructions */
    FREE_GROWTH = 1024,    /* bytes that unrolling may add to a function, beyond doubling it */
    EXIT_SIZE = 16,        /* bytes of the code that counts a way out of an unrolled loop */
};

typedef struct {
    int members[LONGEST_UNROLLED]; /* the first of its segments, by address */
    int member_count;
    int instructions, size;
    int rounds;
    bool computes;
    bool is_open; /* it holds a loop, or leaves the copy on the way round */
    bool is_started;
} Loop;

static bool *reach(const Segments *segments, const GArray *starts, bool passes_patches)
{
    bool *reached = g_new0(bool, segments->count);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(int));

    for (unsigned i = 0; i < starts->len; i++)
        g_array_append_vals(pending, &(int){segments_from(segments, g_array_index(starts, uint64_t, i))}, 1);
    for (unsigned i = 0; i < pending->len; i++) {
        int index = g_array_index(pending, int, i);

        if (index < 0 || reached[index] || (segments->at[index].is_patched && !passes_patches))
            continue;
        reached[index] = true;
        g_array_append_val(pending, segments->at[index].next);
        g_array_append_val(pending, segments->at[index].taken);
    }
    return reached;
}

bool *layout_originals(const Segments *segments)
{
    return reach(segments, segments->patching->ways_in, false);
}

static bool stays_in_loop(const Segments *segments, const Segment *from, int to)
{
    return to >= 0 && segments->at[to].loop == from->loop;
}

static Loop *measure_loops(const Segments *segments, const bool *copied)
{
    const LoopForest *forest = segments->forest;
    Loop *loops = g_new0(Loop, forest->loop_count);

    for (int i = 0; i < forest->loop_count; i++) {
        loops[i].rounds = 1;
        if (forest->loops[i].parent != NO_LOOP)
            loops[forest->loops[i].parent].is_open = true;
    }
    for (int i = 0; i < segments->count; i++) {
        const Segment *segment = &segments->at[i];

        if (segment->loop == NO_LOOP)
            continue;

        Loop *loop = &loops[segment->loop];
        if (loop->member_count < LONGEST_UNROLLED)
            loop->members[loop->member_count++] = i;
        loop->instructions += MAX(segment->work.instructions, 1);
        loop->size += (int)(segment->end - segment->address);
        if (segment->target && !(stays_in_loop(segments, segment, segment->next) &&
                                 stays_in_loop(segments, segment, segment->taken)))
            loop->size += EXIT_SIZE;
        loop->computes |= segment->work.sp_flops || segment->work.dp_flops;
        loop->is_open |= !copied[i] || segment_departs(segment);
    }
    return loops;
}

/* Unrolls the loops that compute, or the others, as long as *ROOM lasts. */
static void choose_rounds(Loop *loops, int count, bool computing, int64_t *room)
{
    for (Loop *loop = loops; loop < loops + count; loop++) {
        if (loop->is_open || loop->computes != computing || loop->instructions > LONGEST_UNROLLED)
            continue;
        g_assert(loop->instructions > 0 && loop->size > 0);

        int wanted = MIN((INSTRUCTIONS_PER_INCREMENT - 1) / loop->instructions + 1, MOST_ROUNDS);
        int more = (int)MIN(wanted - 1, *room / loop->size);

        loop->rounds += more;
        *room -= more * loop->size;
    }
}

/* Each round begins with the header, so that it can run on into the next. */
static void append_unrolled(const Segments *segments, const Loop *loop, GArray *replicas, int *first)
{
    int header = 0;

    while (!segments->at[loop->members[header]].is_header)
        header++;
    for (int i = 0; i < loop->rounds * loop->member_count; i++) {
        Replica replica = {loop->members[(header + i) % loop->member_count], .rounds = loop->rounds};

        if (i < loop->member_count)
            first[replica.segment] = (int)replicas->len;
        g_array_append_val(replicas, replica);
    }
}

/* The replica to which the replica FROM leads, if its segment leads to TO. */
static int follow(const Layout *layout, const Segments *segments, const Loop *loops, int from, int to)
{
    const Replica *replica = &layout->replicas[from];
    const Segment *segment = &segments->at[replica->segment];

    if (to < 0)
        return to;
    if (replica->rounds == 1 || !stays_in_loop(segments, segment, to))
        return layout->first[to];

    int stride = loops[segment->loop].member_count;
    g_assert(stride > 0);

    int round = (from - layout->first[replica->segment]) / stride + segments->at[to].is_header;
    return layout->first[to] + round % replica->rounds * stride;
}

static void link_replicas(Layout *layout, const Segments *segments, Loop *loops)
{
    for (int i = 0; i < layout->count; i++) {
        Replica *replica = &layout->replicas[i];
        const Segment *segment = &segments->at[replica->segment];

        replica->next = follow(layout, segments, loops, i, segment->next);
        replica->taken = follow(layout, segments, loops, i, segment->taken);
        if (segment->loop != NO_LOOP) {
            Loop *loop = &loops[segment->loop];

            replica->starts_loop = !loop->is_open && !loop->is_started;
            loop->is_started = true;
        }
    }
}

Layout *layout_new(const Segments *segments)
{
    Layout *layout = g_new0(Layout, 1);
    GArray *replicas = g_array_new(FALSE, FALSE, sizeof(Replica));
    g_autofree bool *copied = reach(segments, segments->patching->patches, true);
    g_autofree Loop *loops = measure_loops(segments, copied);
    int64_t room = FREE_GROWTH;

    layout->first = g_new(int, segments->count);
    for (int i = 0; i < segments->count; i++) {
        layout->first[i] = NOWHERE;
        room += (int64_t)(segments->at[i].end - segments->at[i].address);
    }
    choose_rounds(loops, segments->forest->loop_count, true, &room);
    choose_rounds(loops, segments->forest->loop_count, false, &room);

    for (int i = 0; i < segments->count; i++) {
        int loop = segments->at[i].loop;

        if (!copied[i] || layout->first[i] != NOWHERE)
            continue;
        if (loop != NO_LOOP && loops[loop].rounds > 1) {
            append_unrolled(segments, &loops[loop], replicas, layout->first);
        } else {
            layout->first[i] = (int)replicas->len;
            g_array_append_vals(replicas, &(Replica){i, .rounds = 1}, 1);
        }
    }
    layout->count = (int)replicas->len;
    layout->replicas = (Replica *)g_array_free(replicas, FALSE);
    link_replicas(layout, segments, loops);
    return layout;
}

void layout_free(Layout *layout)
{
    g_free(layout->replicas);
    g_free(layout->first);
    g_free(layout);
}
