#include "format/plan.h"

#include <string.h>

static bool holds(const PlanHeader *plan, PlanSection section, size_t element_size, size_t alignment)
{
    return section.offset <= plan->size && section.offset % alignment == 0 &&
           section.count <= (plan->size - section.offset) / element_size;
}

#define HOLDS(plan, section, type) holds(plan, (plan)->section, sizeof(type), _Alignof(type))

static bool holds_stretches(const PlanHeader *plan)
{
    const PlanStretch *stretches = plan_section(plan, plan->stretches);

    for (uint64_t i = 0; i < plan->stretches.count; i++)
        if (stretches[i].address % PLAN_PAGE != 0 || stretches[i].size % PLAN_PAGE != 0)
            return false;
    return true;
}

bool plan_is_well_formed(const void *bytes, size_t size)
{
    const PlanHeader *plan = bytes;

    return size >= sizeof *plan && memcmp(plan->magic, PLAN_MAGIC, sizeof plan->magic) == 0 &&
           plan->version == PLAN_VERSION && plan->size == size && holds(plan, plan->code, 1, PLAN_PAGE) &&
           HOLDS(plan, to_file, uint32_t) && HOLDS(plan, to_counters, uint32_t) &&
           HOLDS(plan, places, PlanPlace) && HOLDS(plan, patches, PlanPatch) &&
           HOLDS(plan, stretches, PlanStretch) && HOLDS(plan, rules, PlanRule) &&
           HOLDS(plan, ledger, uint8_t) && holds_stretches(plan);
}

/* One to one in each argument, so that no change within a single word goes unnoticed. */
static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * 0x9e3779b97f4a7c15;
    return sum << 29 | sum >> 35;
}

static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;

    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

/* Four sums keep the multiplier busy. DONE_WITH may be NULL. */
static uint64_t checksum(const uint8_t *at, size_t size, PlanRelease *done_with)
{
    enum { STEP = 32, PIECE = 1 << 20 };
    uint64_t a = size, b = 1, c = 2, d = 3;

    while (size >= STEP) {
        const size_t piece = size < PIECE ? size - size % STEP : PIECE;

        for (const uint8_t *end = at + piece; at < end; at += STEP) {
            a = mix(a, word_at(at));
            b = mix(b, word_at(at + 8));
            c = mix(c, word_at(at + 16));
            d = mix(d, word_at(at + 24));
        }
        size -= piece;
        if (done_with)
            done_with(at - piece, piece);
    }
    while (size-- > 0)
        a = mix(a, *at++);
    return mix(mix(mix(mix(0, a), b), c), d);
}

uint64_t plan_checksum(const void *bytes, size_t size)
{
    return checksum(bytes, size, NULL);
}

uint64_t plan_checksum_of(const PlanHeader *plan, PlanRelease *done_with)
{
    const size_t start = offsetof(PlanHeader, checksum) + sizeof plan->checksum;

    return checksum((const uint8_t *)plan + start, plan->size - start, done_with);
}

/* Of COUNT sorted ELEMENTS that begin with a uint32_t, how many begin with one below KEY. */
static uint64_t count_below(const void *elements, uint64_t count, size_t size, uint64_t key)
{
    uint64_t low = 0, high = count;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (*(const uint32_t *)((const char *)elements + middle * size) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t plan_original(const PlanHeader *plan, uint32_t offset, PlaceState *state)
{
    const PlanPlace *places = plan_section(plan, plan->places);
    const uint64_t passed = count_below(places, plan->places.count, sizeof *places, (uint64_t)offset + 1);

    *state = PLACE_SAME;
    if (passed == 0)
        return 0;

    const PlanPlace *place = &places[passed - 1];
    *state = place->state;
    return (uint64_t)place->address + (place->in_step ? offset - place->offset : 0);
}

const PlanPatch *plan_patch_from(const PlanHeader *plan, uint64_t address)
{
    const PlanPatch *patches = plan_section(plan, plan->patches);

    return patches + count_below(patches, plan->patches.count, sizeof *patches, address);
}

const PlanRule *plan_rule_at(const PlanRule *rules, uint64_t count, uint64_t address)
{
    const uint64_t passed = count_below(rules, count, sizeof *rules, address + 1);

    return passed > 0 && rules[passed - 1].is_known ? &rules[passed - 1] : NULL;
}
