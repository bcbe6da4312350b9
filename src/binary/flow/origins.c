/* A probe goes backwards from a use, and changes the operand that it watches at each copy.
 *
 * The comparison that bounds a value often looks at another copy of it. So a probe also watches what was
 * compared, and the bound holds if the two operands come to be the same. */
#include "binary/flow/origins.h"

#include "binary/private.h"

/* In steps. The budget of a function keeps hostile code from taking quadratic time. Where one walk gets lost,
 * as among an interpreter's computed gotos, the next will too, so only a few may. */
enum { WALK_BUDGET = 1 << 18, FUNCTION_BUDGET = 1 << 23, MOST_LOST_WALKS = 3 };

struct OriginTracer {
    const Listing *listing;
    Effect *effects; /* by step, decoded on demand */
    bool *decoded;
    int budget, lost_walks;
};

typedef struct {
    int step; /* whose effect is to be undone next */
    Operand operand;
    bool sign_extended;
    Relation relation; /* of a branch whose comparison is still ahead */
    Operand compared;
    uint64_t limit; /* of COMPARED */
} Probe;

typedef struct {
    OriginTracer *tracer;
    bool seeks_bound;
    GArray *pending;  /* of Probe */
    GHashTable *seen; /* of Probe */
    GArray *origins;
    bool checked; /* some path ended at a comparison */
    uint64_t limit;
} Walk;

OriginTracer *origin_tracer_new(const Listing *listing)
{
    OriginTracer tracer = {listing, g_new(Effect, listing->step_count), g_new0(bool, listing->step_count),
                           FUNCTION_BUDGET};

    return g_memdup2(&tracer, sizeof tracer);
}

void origin_tracer_free(OriginTracer *tracer)
{
    g_free(tracer->effects);
    g_free(tracer->decoded);
    g_free(tracer);
}

const Effect *origin_tracer_effect(OriginTracer *tracer, int step)
{
    const Instruction *instruction = &tracer->listing->steps[step].instruction;

    if (!tracer->decoded[step])
        tracer->effects[step] =
            effect_of((Code){instruction->address, instruction->end - instruction->address,
                             tracer->listing->steps[step].bytes, tracer->listing->binary->image->isa});
    tracer->decoded[step] = true;
    return &tracer->effects[step];
}

static guint probe_hash(const void *key)
{
    const Probe *probe = key;

    return (guint)probe->step * 31 + (guint)probe->operand.base + (guint)probe->operand.offset * 131;
}

static gboolean probe_equal(const void *left, const void *right)
{
    const Probe *a = left, *b = right;

    return a->step == b->step && operand_equal(a->operand, b->operand) &&
           a->sign_extended == b->sign_extended && a->relation == b->relation &&
           (a->compared.kind == OPERAND_NONE
                ? b->compared.kind == OPERAND_NONE
                : operand_equal(a->compared, b->compared) && a->limit == b->limit);
}

static void add_origin(Walk *walk, int step, const Probe *probe)
{
    const Origin origin = {step, step == NO_STEP ? NULL : origin_tracer_effect(walk->tracer, step),
                           probe->sign_extended};

    g_array_append_val(walk->origins, origin);
}

static void send_to(Walk *walk, Probe probe, int step, bool taken)
{
    probe.step = step;
    if (walk->seeks_bound && probe.relation == RELATION_NONE) {
        const Effect *effect = origin_tracer_effect(walk->tracer, step);

        probe.relation = taken ? effect->if_taken : effect->if_not_taken;
    }
    g_array_append_val(walk->pending, probe);
}

/* Sends PROBE on to each step that can run just before its own. */
static void spread(Walk *walk, const Probe *probe)
{
    const Listing *listing = walk->tracer->listing;
    const Step *step = &listing->steps[probe->step];

    if (step->first_in != NO_EDGE && !g_hash_table_add(walk->seen, g_memdup2(probe, sizeof *probe)))
        return;
    if (probe->step == listing->entry)
        add_origin(walk, NO_STEP, probe);
    if (probe->step > 0 && step[-1].falls)
        send_to(walk, *probe, probe->step - 1, false);
    for (int i = step->first_in; i != NO_EDGE; i = listing_edge(listing, i)->next_in)
        send_to(walk, *probe, listing_edge(listing, i)->from, true);
}

static bool is_followed(const Walk *walk, const Effect *effect)
{
    if ((effect->kind != EFFECT_COPY && effect->kind != EFFECT_SELECT) || effect->target.kind == OPERAND_NONE)
        return false;
    if (effect->source.kind == OPERAND_MEMORY)
        return walk->seeks_bound || operand_is_local(effect->source);
    return effect->source.kind == OPERAND_REGISTER;
}

static void undo_comparison(Probe *probe, const Effect *effect)
{
    if (effect_writes(effect, probe->compared))
        probe->compared = effect->kind == EFFECT_COPY ? effect->source : (Operand){OPERAND_NONE};
    else if (!operand_rewind(&probe->compared, effect))
        probe->compared = (Operand){OPERAND_NONE};
    if (!effect->sets_flags || probe->relation == RELATION_NONE)
        return;
    if (effect->kind == EFFECT_COMPARE && effect->source.kind == OPERAND_CONSTANT &&
        (probe->compared.kind == OPERAND_NONE || operand_equal(effect->target, probe->operand))) {
        probe->compared = effect->target;
        probe->limit = (uint64_t)effect->source.offset - (probe->relation == RELATION_BELOW);
    }
    probe->relation = RELATION_NONE;
}

static void undo(Walk *walk, Probe probe)
{
    const Effect *effect = origin_tracer_effect(walk->tracer, probe.step);

    if (effect_writes(effect, probe.operand)) {
        if (!is_followed(walk, effect) || (effect->kind == EFFECT_SELECT && walk->seeks_bound)) {
            add_origin(walk, probe.step, &probe);
            return;
        }
        if (effect->kind == EFFECT_SELECT)
            spread(walk, &probe);
        probe.operand = effect->source;
        probe.sign_extended |= effect->extends_sign;
    } else if (!operand_rewind(&probe.operand, effect)) {
        add_origin(walk, NO_STEP, &probe);
        return;
    }

    undo_comparison(&probe, effect);
    if (operand_equal(probe.compared, probe.operand)) {
        walk->checked = true;
        walk->limit = MAX(walk->limit, probe.limit);
    } else {
        spread(walk, &probe);
    }
}

/* Returns the origins, or NULL if the budget ran out. */
static GArray *run(Walk *walk, int step, Operand operand)
{
    g_autoptr(GArray) pending = walk->pending = g_array_new(FALSE, FALSE, sizeof(Probe));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(probe_hash, probe_equal, g_free, NULL);
    g_autoptr(GArray) origins = walk->origins = g_array_new(FALSE, FALSE, sizeof(Origin));

    walk->seen = seen;
    spread(walk, &(Probe){step, operand});
    for (int budget = WALK_BUDGET; pending->len > 0; budget--, walk->tracer->budget--) {
        Probe probe = g_array_index(pending, Probe, pending->len - 1);

        if (budget == 0 && ++walk->tracer->lost_walks == MOST_LOST_WALKS)
            walk->tracer->budget = 0;
        if (budget == 0 || walk->tracer->budget == 0)
            return NULL;
        g_array_set_size(pending, pending->len - 1);
        undo(walk, probe);
    }
    return g_steal_pointer(&origins);
}

GArray *origin_tracer_origins(OriginTracer *tracer, int step, Operand operand)
{
    g_autoptr(GArray) origins = operand.kind == OPERAND_NONE ? NULL : run(&(Walk){tracer}, step, operand);

    return origins && origins->len > 0 ? g_steal_pointer(&origins) : NULL;
}

static bool sets_constant(const Effect *effect)
{
    if (effect->kind == EFFECT_ADDRESS)
        return effect->source.base == NO_REGISTER && effect->source.index == NO_REGISTER;
    return effect->kind == EFFECT_COPY && effect->source.kind == OPERAND_CONSTANT;
}

bool origin_tracer_constant(OriginTracer *tracer, int step, Operand operand, uint64_t *value)
{
    g_autoptr(GArray) origins = origin_tracer_origins(tracer, step, operand);

    for (unsigned i = 0; origins && i < origins->len; i++) {
        const Effect *effect = g_array_index(origins, Origin, i).effect;

        if (!effect || !sets_constant(effect) || (i > 0 && *value != (uint64_t)effect->source.offset))
            return false;
        *value = (uint64_t)effect->source.offset;
    }
    return origins != NULL;
}

Bound origin_tracer_bound(OriginTracer *tracer, int step, Operand operand, uint64_t *limit)
{
    Walk walk = {tracer, .seeks_bound = true};
    g_autoptr(GArray) origins = run(&walk, step, operand);
    Bound bound = BOUND_CHECKED;

    if (!origins || (origins->len == 0 && !walk.checked))
        return BOUND_NONE;
    *limit = walk.limit;
    for (unsigned i = 0; i < origins->len; i++) {
        const Effect *effect = g_array_index(origins, Origin, i).effect;

        if (!effect || effect->source.kind != OPERAND_CONSTANT ||
            (effect->kind != EFFECT_AND && effect->kind != EFFECT_COPY))
            return BOUND_NONE;
        if (effect->kind == EFFECT_AND)
            bound = BOUND_MASKED;
        *limit = MAX(*limit, (uint64_t)effect->source.offset);
    }
    return bound;
}
