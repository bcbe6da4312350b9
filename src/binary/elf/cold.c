/* Two things suggest a pair: the names f and f.cold, and the order of .eh_frame, where a cold part's entry
 * follows its parent's although its code lies elsewhere.
 *
 * The code has to bear the suggestion out. That takes decoding, so it waits until somebody asks. */
#include "binary/elf/cold.h"

#include "binary/instruction.h"

typedef struct {
    const BinaryFunction *parent, *part;
    enum { SUGGESTED, PROVEN, REFUTED } state;
} Pair;

struct ColdParts {
    const Image *image;
    GHashTable *by_part; /* owns the pairs */
    GHashTable *by_parent;
};

/* The length of the parent's name in that of PART, which is f.cold or f.cold.1; otherwise 0. */
static size_t parent_name_length(const BinaryFunction *part)
{
    const char *suffix = part->symbol ? strstr(part->symbol, ".cold") : NULL;

    if (!suffix)
        return 0;

    const char *rest = suffix + strlen(".cold");
    return rest[strspn(rest, ".0123456789")] ? 0 : (size_t)(suffix - part->symbol);
}

static bool is_paired(const ColdParts *cold, const BinaryFunction *span)
{
    return g_hash_table_contains(cold->by_part, span) || g_hash_table_contains(cold->by_parent, span);
}

static void suggest(ColdParts *cold, const BinaryFunction *parent, const BinaryFunction *part)
{
    if (!parent || parent == part || parent_name_length(parent) > 0 || is_paired(cold, part) ||
        g_hash_table_contains(cold->by_parent, parent))
        return;

    Pair *pair = g_memdup2(&(Pair){parent, part, SUGGESTED}, sizeof(Pair));
    g_hash_table_insert(cold->by_part, (void *)part, pair);
    g_hash_table_insert(cold->by_parent, (void *)parent, pair);
}

static void suggest_by_order(ColdParts *cold, const GArray *parts)
{
    const BinaryFunction *previous = NULL;
    EhEntry entry;

    for (size_t position = 0; eh_frame_next(&cold->image->unwind, &position, &entry);) {
        const bool follows =
            previous && previous != spans_get(parts, parts->len - 1) && previous[1].address == entry.start;
        const BinaryFunction *part = follows ? previous + 1 : spans_starting_at(parts, entry.start);

        if (part && previous && (part->symbol ? parent_name_length(part) > 0 : part != previous + 1))
            suggest(cold, previous, part);
        previous = part;
    }
}

/* For code without unwind data. */
static void suggest_by_name(ColdParts *cold, const GArray *parts)
{
    g_autoptr(GHashTable) orphans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (unsigned i = 0; i < parts->len; i++) {
        BinaryFunction *part = spans_get(parts, i);
        size_t length = parent_name_length(part);

        if (length > 0 && !is_paired(cold, part))
            g_hash_table_insert(orphans, g_strndup(part->symbol, length), part);
    }
    for (unsigned i = 0; g_hash_table_size(orphans) > 0 && i < parts->len; i++) {
        const BinaryFunction *parent = spans_get(parts, i);
        const BinaryFunction *part = parent->symbol ? g_hash_table_lookup(orphans, parent->symbol) : NULL;

        if (part)
            suggest(cold, parent, part);
    }
}

ColdParts *cold_parts_new(const Image *image, const GArray *parts)
{
    ColdParts *cold = g_new0(ColdParts, 1);

    cold->image = image;
    cold->by_part = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    cold->by_parent = g_hash_table_new(NULL, NULL);
    suggest_by_order(cold, parts);
    suggest_by_name(cold, parts);
    return cold;
}

void cold_parts_free(ColdParts *cold)
{
    if (!cold)
        return;
    g_hash_table_unref(cold->by_parent);
    g_hash_table_unref(cold->by_part);
    g_free(cold);
}

/* Whether FROM has a jump to an address of TO, its first SKIPPED bytes aside. */
static bool jumps_into(const Image *image, const BinaryFunction *from, const BinaryFunction *to,
                       uint64_t skipped)
{
    Code code = image_code_between(image, from->address, span_end(from));

    return instruction_jumps_between(code, to->address + skipped, span_end(to));
}

/* A jump alone may be a tail call. But that goes to a function's first byte, and leaves no frame behind. */
static bool is_borne_out(const Image *image, const BinaryFunction *parent, const BinaryFunction *part)
{
    if (parent_name_length(part) > 0 || image_has_frame_at(image, part->address))
        return jumps_into(image, parent, part, 0);
    return jumps_into(image, parent, part, 1) ||
           (jumps_into(image, part, parent, 1) && jumps_into(image, parent, part, 0));
}

static bool is_proven(const ColdParts *cold, Pair *pair)
{
    if (pair && pair->state == SUGGESTED)
        pair->state = is_borne_out(cold->image, pair->parent, pair->part) ? PROVEN : REFUTED;
    return pair && pair->state == PROVEN;
}

/* The entry after a cold part's lies elsewhere too, so suggestions come in chains. A pair gives way to the
 * one before it. */
static bool holds(const ColdParts *cold, Pair *pair)
{
    return pair && !is_proven(cold, g_hash_table_lookup(cold->by_part, pair->parent)) &&
           is_proven(cold, pair);
}

const BinaryFunction *cold_part_of(ColdParts *cold, const BinaryFunction *function)
{
    Pair *pair = g_hash_table_lookup(cold->by_parent, function);

    return holds(cold, pair) ? pair->part : NULL;
}

const BinaryFunction *cold_parent_of(ColdParts *cold, const BinaryFunction *part)
{
    Pair *pair = g_hash_table_lookup(cold->by_part, part);

    return holds(cold, pair) ? pair->parent : NULL;
}
