#include "count/linker.h"

#include "base/array.h"
#include "count/ledger.h"

enum {
    CODE_LIMIT = 256 << 20,
    COUNTER_LIMIT = 2 << 20,
    LARGE_CODE = 64 << 10, /* relocating less costs a process little memory */
    LONG_STRETCH = 512,    /* pages */
};

typedef struct {
    const Image *image;
    PlanHeader header;
    GByteArray *code;
    GArray *to_file, *to_counters, *places, *patches, *stretches;
    GArray *pages; /* of bool, by number: whether a stretch must hold it */
    LedgerWriter *ledger;
} Linker;

static uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* ---- Where the code and the counters go ---- */

/* An address that is likely to be free in every process, so that they can all share the code. */
static int64_t choose_code_address(const Image *image, uint64_t size, uint64_t identity)
{
    enum { MARGIN = 64 << 10, SHADOW = 1 << 30, LANE = 64 << 20, LANES = 8 };
    uint64_t start = UINT64_MAX, end = 0;

    ARRAY_FOR_EACH(const Elf64_Phdr, segment, image->segments) {
        if (segment->p_type == PT_LOAD) {
            start = MIN(start, segment->p_vaddr / PLAN_PAGE * PLAN_PAGE);
            end = MAX(end, segment->p_vaddr + segment->p_memsz);
        }
    }

    /* The heap grows upwards from an executable. If there is no room below, stay as far off as we can. */
    if (image_is_executable(image)) {
        int64_t below = (int64_t)(start - size) - MARGIN;

        return !image->is_fixed || below >= MARGIN ? below : (int64_t)(start + (1u << 31) - size) - MARGIN;
    }

    /* Libraries are packed together, with room above. Copies at one distance from them cannot collide, unless
     * one is larger than its library. */
    uint64_t lane = size <= end - start ? 0 : 1 + identity % (LANES - 1);
    return (int64_t)(start + SHADOW + lane * LANE);
}

/* Of two plans whose ranges collide, the later is relocated in every process, which costs as much memory as
 * it has code. So the few large plans keep apart from the many small ones. */
static uint64_t choose_counter_offset(uint64_t code_size, uint64_t counter_count, uint64_t identity)
{
    static const uint64_t bounds[] = {PLAN_LINKED_COUNTERS, 18 << 20, 28 << 20, 44 << 20, PLAN_BLOCK_SIZE};
    const int tier = (code_size >= 1 << 20) + (code_size >= 4 << 20) + (code_size >= 12 << 20);

    /* An increment takes more bytes of code than its counter has. */
    const uint64_t room = bounds[tier + 1] - bounds[tier] - counter_count * sizeof(uint64_t);

    return code_size < LARGE_CODE ? PLAN_FIRST_COUNTER
                                  : bounds[tier] + identity % (room / PLAN_PAGE) * PLAN_PAGE;
}

static void drop_copy(Outcome *outcome, Refusal refusal)
{
    outcome->refusal = outcome->refusal ?: refusal;
    g_clear_pointer(&outcome->copy, copy_free);
}

/* Refuses what is over the limits, and chooses places for the rest. */
static void choose_places(Linker *linker, Outcome *outcomes, size_t count)
{
    uint64_t size = 0, counter_count = 0;
    uint64_t identity = linker->image->build_id ? g_str_hash(linker->image->build_id) : 0;

    for (Outcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
        if (!outcome->copy)
            continue;

        uint64_t more = outcome->copy->code->len + outcome->copy->alignment;
        if (size + more > CODE_LIMIT || counter_count + outcome->route->counter_count > COUNTER_LIMIT) {
            drop_copy(outcome, REFUSAL_TOO_LARGE);
        } else {
            size += more;
            counter_count += outcome->route->counter_count;
        }
    }
    identity = plan_checksum((uint64_t[]){identity, size, counter_count}, 3 * sizeof(uint64_t));
    linker->header.code_address = choose_code_address(linker->image, round_up(size, PLAN_PAGE), identity);
    linker->header.counter_offset = choose_counter_offset(size, counter_count, identity);
}

/* ---- The functions ---- */

static void append_offsets(GArray *all, const GArray *offsets, uint32_t start)
{
    for (unsigned i = 0; i < offsets->len; i++)
        g_array_append_val(all, (uint32_t){start + g_array_index(offsets, uint32_t, i)});
}

static void append_copy(Linker *linker, const Outcome *outcome)
{
    const Copy *copy = outcome->copy;
    uint32_t start = linker->code->len;

    g_byte_array_append(linker->code, copy->code->data, copy->code->len);
    append_offsets(linker->to_file, copy->to_file, start);
    append_offsets(linker->to_counters, copy->to_counters, start);
    for (unsigned i = 0; i < copy->places->len; i++)
        g_array_index(copy->places, PlanPlace, i).offset += start;
    g_array_append_vals(linker->places, copy->places->data, copy->places->len);
    for (unsigned i = 0; i < copy->entries->len; i++) {
        PlanPatch patch = {(uint32_t)g_array_index(outcome->patching->patches, uint64_t, i),
                           start + g_array_index(copy->entries, uint32_t, i)};

        memcpy(patch.replaced, image_bytes_from(linker->image, patch.address).data, sizeof patch.replaced);
        g_array_append_val(linker->patches, patch);
    }
    ARRAY_FOR_EACH(const uint32_t, page, outcome->pages) {

        g_array_set_size(linker->pages, MAX(linker->pages->len, *page + 1));
        g_array_index(linker->pages, bool, *page) = true;
    }
}

static void add_function(Linker *linker, Outcome *outcome)
{
    PlanHeader *header = &linker->header;

    if (outcome->copy) {
        copy_pad(linker->code, outcome->copy->alignment);
        if (!copy_link(outcome->copy, header->code_address + linker->code->len,
                       (uint32_t)(header->counter_offset + header->counter_count * sizeof(uint64_t))))
            drop_copy(outcome, REFUSAL_UNMOVABLE);
    }
    if (!outcome->copy) {
        ledger_add(linker->ledger,
                   (LedgerEntry){outcome->function, outcome->refusal,
                                 outcome->is_data ? WATCH_NEEDLESS : WATCH_MISSING},
                   NULL);
        return;
    }

    size_t size; /* 0 for a watch */
    const uint8_t *formula = g_bytes_get_data(outcome->route->formula, &size);

    append_copy(linker, outcome);
    ledger_add(linker->ledger,
               (LedgerEntry){outcome->function, outcome->refusal, header->counter_count, 0, (uint32_t)size},
               formula);
    header->counter_count += outcome->route->counter_count;
    g_clear_pointer(&outcome->copy, copy_free);
}

/* ---- The rules ---- */

/* Where one function ends and the next begins, the known rule comes last, and so is the one that is found. */
static int compare_rules(const void *left, const void *right)
{
    const PlanRule *a = left, *b = right;

    return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
                                    : a->is_known - b->is_known;
}

/* Nearly every file has the C runtime's few stubs without unwind data. They have no loop and take no time,
 * and are not worth a mapping in every process. */
static GArray *gather_rules(const Outcome *outcomes, size_t count)
{
    GArray *rules = g_array_new(FALSE, FALSE, sizeof(PlanRule));
    bool has_loop = false;

    for (size_t i = 0; i < count; i++)
        has_loop |= outcomes[i].has_loop;
    for (size_t i = 0; has_loop && i < count; i++)
        if (outcomes[i].rules)
            g_array_append_vals(rules, outcomes[i].rules->data, outcomes[i].rules->len);
    g_array_sort(rules, compare_rules);
    return rules;
}

/* ---- The plan's bytes ---- */

static void append_zeros(GByteArray *plan, size_t size)
{
    g_byte_array_set_size(plan, plan->len + (unsigned)size);
    memset(plan->data + plan->len - size, 0, size);
}

static PlanSection append_section(GByteArray *plan, const void *elements, size_t count, size_t size,
                                  size_t alignment)
{
    append_zeros(plan, -(size_t)plan->len % alignment);

    PlanSection section = {plan->len, count};
    g_byte_array_append(plan, elements, (unsigned)(count * size));
    return section;
}

static PlanSection append_array(GByteArray *plan, GArray *array)
{
    return append_section(plan, array->data, array->len, g_array_get_element_size(array), sizeof(uint64_t));
}

/* The pages from FIRST up to END, as the loader maps them for SEGMENT. */
static void add_stretch(Linker *linker, const Elf64_Phdr *segment, uint64_t first, uint64_t end)
{
    const Image *image = linker->image;
    PlanStretch stretch = {first * PLAN_PAGE, (end - first) * PLAN_PAGE};
    uint64_t offset = MIN(segment->p_offset + (stretch.address - segment->p_vaddr), image->size);
    g_autofree uint8_t *pages = g_malloc0(stretch.size);

    memcpy(pages, image->bytes + offset, MIN(stretch.size, image->size - offset));
    stretch.checksum = plan_checksum(pages, stretch.size);
    g_array_append_val(linker->stretches, stretch);
}

static int compare_with_page_start(const void *address, const void *element)
{
    const uint64_t start = *(const uint64_t *)address, patch = ((const PlanPatch *)element)->address;

    return (start >= patch + PLAN_JUMP_SIZE) - (start <= patch);
}

/* A long stretch ends before PAGE, unless that would cut a patch in two. */
static bool is_time_to_cut(const Linker *linker, uint64_t first, uint64_t page)
{
    return page - first >= LONG_STRETCH &&
           !bsearch(&(uint64_t){page * PLAN_PAGE}, linker->patches->data, linker->patches->len,
                    sizeof(PlanPatch), compare_with_page_start);
}

static void add_stretches(Linker *linker, const Elf64_Phdr *segment)
{
    const bool *is_needed = (const bool *)linker->pages->data;
    uint64_t end =
        MIN(round_up(segment->p_vaddr + segment->p_filesz, PLAN_PAGE) / PLAN_PAGE, linker->pages->len);

    for (uint64_t page = segment->p_vaddr / PLAN_PAGE; page < end;) {
        const uint64_t first = page++;

        if (!is_needed[first])
            continue;
        while (page < end && is_needed[page] && !is_time_to_cut(linker, first, page))
            page++;
        add_stretch(linker, segment, first, page);
    }
}

static int compare_patches(const void *left, const void *right)
{
    const PlanPatch *a = left, *b = right;

    return (a->address > b->address) - (a->address < b->address);
}

static GBytes *write_plan(Linker *linker, GArray *rules)
{
    g_autoptr(GBytes) ledger = ledger_finish(linker->ledger);
    GByteArray *plan = g_byte_array_new();
    PlanHeader *header = &linker->header;

    append_zeros(plan, sizeof *header);
    copy_pad(linker->code, PLAN_PAGE);
    if (linker->code->len > 0)
        header->code = append_section(plan, linker->code->data, linker->code->len, 1, PLAN_PAGE);
    g_array_sort(linker->patches, compare_patches);
    ARRAY_FOR_EACH(const Elf64_Phdr, segment, linker->image->segments)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            add_stretches(linker, segment);
    header->stretches = append_array(plan, linker->stretches);
    header->patches = append_array(plan, linker->patches);
    header->places = append_array(plan, linker->places);
    header->to_file = append_array(plan, linker->to_file);
    header->to_counters = append_array(plan, linker->to_counters);
    header->rules = append_array(plan, rules);
    header->ledger =
        append_section(plan, g_bytes_get_data(ledger, NULL), g_bytes_get_size(ledger), 1, sizeof(uint64_t));
    header->size = plan->len;

    PlanHeader *written = memcpy(plan->data, header, sizeof *header);
    written->checksum = plan_checksum_of(written, NULL);
    return g_byte_array_free_to_bytes(plan);
}

GBytes *linker_link(const Image *image, Outcome *outcomes, size_t count)
{
    g_autoptr(GByteArray) code = g_byte_array_new();
    g_autoptr(GArray) to_file = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) to_counters = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(PlanPlace));
    g_autoptr(GArray) patches = g_array_new(FALSE, FALSE, sizeof(PlanPatch));
    g_autoptr(GArray) stretches = g_array_new(FALSE, FALSE, sizeof(PlanStretch));
    g_autoptr(GArray) pages = g_array_new(FALSE, TRUE, sizeof(bool));
    Linker linker = {image, {.version = PLAN_VERSION}, code, to_file, to_counters, places, patches, stretches,
                     pages, ledger_writer_new()};
    g_autoptr(GArray) rules = gather_rules(outcomes, count);
    const char *build_id = image->build_id ? image->build_id : "";

    linker.header.build_id = plan_checksum(build_id, strlen(build_id));
    memcpy(linker.header.magic, PLAN_MAGIC, sizeof linker.header.magic);
    choose_places(&linker, outcomes, count);
    for (size_t i = 0; i < count; i++)
        if (outcomes[i].computes)
            add_function(&linker, &outcomes[i]);
    return write_plan(&linker, rules);
}
