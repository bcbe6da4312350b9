#include "analyze/numbering.h"

void numbering_clear(Numbering *numbering)
{
    g_free(numbering->pairs);
    g_free(numbering->slots);
    *numbering = (Numbering){0};
}

static Id *find_slot(const Numbering *numbering, Pair pair)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = (pair.first * golden) ^ pair.second;
    uint32_t mask = numbering->slot_count - 1;

    for (uint32_t i = ((mixed ^ mixed >> 32) * golden) >> 32;; i++) {
        Id *slot = &numbering->slots[i & mask];

        if (*slot == NONE ||
            (numbering->pairs[*slot].first == pair.first && numbering->pairs[*slot].second == pair.second))
            return slot;
    }
}

/* At most half of the slots are in use. */
static void grow(Numbering *numbering)
{
    numbering->slot_count = MAX(64, 2 * numbering->slot_count);
    numbering->pairs = g_renew(Pair, numbering->pairs, numbering->slot_count / 2);
    g_free(numbering->slots);
    numbering->slots = g_new(Id, numbering->slot_count);
    for (uint32_t i = 0; i < numbering->slot_count; i++)
        numbering->slots[i] = NONE;
    for (Id id = 0; id < numbering->count; id++)
        *find_slot(numbering, numbering->pairs[id]) = id;
}

Id numbering_add(Numbering *numbering, uint64_t first, uint64_t second)
{
    Pair pair = {first, second};

    if ((uint32_t)numbering->count == numbering->slot_count / 2)
        grow(numbering);

    Id *slot = find_slot(numbering, pair);

    if (*slot == NONE) {
        numbering->pairs[numbering->count] = pair;
        *slot = numbering->count++;
    }
    return *slot;
}

Id numbering_find(const Numbering *numbering, uint64_t first, uint64_t second)
{
    return numbering->count ? *find_slot(numbering, (Pair){first, second}) : NONE;
}
