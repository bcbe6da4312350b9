/* Pages are prepared aside and then take the place of the old ones in one step, so the program's code is
 * never writable, missing or half written. Those that need no change stay the plan's, which all processes
 * share. */
#include "agent/count/copy.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/count/counters.h"
#include "agent/system.h"

enum { SEARCH_STEP = 4 << 20, LOWEST_ADDRESS = 1 << 20, STACK_GUARD = 1 << 20 };

#define NO_MAPPING "the system refused to map the counting code"

/* ---- Pages ---- */

static size_t whole_pages(size_t size)
{
    return (size + PLAN_PAGE - 1) / PLAN_PAGE * PLAN_PAGE;
}

/* A private and writable view of part of a file, or NULL. */
static uint8_t *draft_from_file(int file, uint64_t offset, size_t size)
{
    long draft = KERNEL(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file, offset);

    return draft < 0 ? NULL : (uint8_t *)draft;
}

static uint8_t *draft_from_memory(const uint8_t *bytes, size_t size)
{
    uint8_t *draft = system_allocate(size);

    return draft ? memcpy(draft, bytes, size) : NULL;
}

static bool move_as_code(uint8_t *draft, size_t size, uint8_t *place)
{
    return KERNEL(mprotect, draft, size, PROT_READ | PROT_EXEC) == 0 &&
           KERNEL(mremap, draft, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) == (long)place;
}

/* Makes DRAFT the code at PLACE, or else unmaps it. A file on a noexec mount has to be copied. */
static bool install(uint8_t *draft, size_t size, uint8_t *place)
{
    if (move_as_code(draft, size, place))
        return true;

    uint8_t *duplicate = draft_from_memory(draft, size);
    bool done = duplicate && move_as_code(duplicate, size, place);

    KERNEL(munmap, draft, size);
    if (duplicate && !done)
        KERNEL(munmap, duplicate, size);
    return done;
}

/* ---- The code ---- */

static uint64_t linked_address(const Copy *copy)
{
    return copy->bias + (uint64_t)copy->plan->code_address;
}

/* The kernel keeps its own choices out of the room that the main stack may grow into, but not ours. Without a
 * limit, that room is most of the address space, and our code is at its far end. */
static bool hinders_stack(uint64_t address, size_t size)
{
    const uint64_t top = getauxval(AT_RANDOM);
    struct rlimit limit = {0};

    KERNEL(getrlimit, RLIMIT_STACK, &limit);
    return limit.rlim_cur < top / 2 && address < top && address + size > top - limit.rlim_cur - STACK_GUARD;
}

/* Reserves SIZE bytes at ADDRESS, or with 0 wherever the kernel likes, if all of LOADED is within reach. */
static uint8_t *reserve_at(uint64_t address, size_t size, const Loaded *loaded)
{
    if (address && hinders_stack(address, size))
        return NULL;

    long got = KERNEL(mmap, address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (got < 0)
        return NULL;
    if ((!address || (uint64_t)got == address) && got + (long)size - (long)loaded->start < PATCH_REACH &&
        (long)loaded->end - got < PATCH_REACH)
        return (uint8_t *)got;
    KERNEL(munmap, got, size);
    return NULL;
}

/* Above an executable its heap will grow, so that side comes last, and from the far end. */
static uint8_t *reserve_near(const Loaded *loaded, size_t size)
{
    const int64_t start = (int64_t)(loaded->start / PLAN_PAGE * PLAN_PAGE), end = (int64_t)loaded->end;
    uint8_t *place = reserve_at(0, size, loaded);

    for (int64_t at = start - (int64_t)size; !place && at >= LOWEST_ADDRESS && end - at < PATCH_REACH;
         at -= SEARCH_STEP)
        place = reserve_at((uint64_t)at, size, loaded);
    for (int64_t at = start + PATCH_REACH - (int64_t)size - PLAN_PAGE; !place && at >= end; at -= SEARCH_STEP)
        place = reserve_at((uint64_t)at, size, loaded);
    return place;
}

/* Adds CHANGE to the 32-bit fields of CODE that a section lists. */
static void relocate(uint8_t *code, const PlanHeader *plan, PlanSection fields, uint64_t change)
{
    typedef uint32_t Field __attribute__((aligned(1), may_alias));
    const uint32_t *offsets = plan_section(plan, fields);

    for (uint64_t i = 0; change && i < fields.count; i++)
        *(Field *)(code + offsets[i]) += (uint32_t)change;
}

static const char *map_code(Copy *copy, int plan_file)
{
    const PlanHeader *plan = copy->plan;
    const size_t size = whole_pages(plan->code.count);
    const char *reason = NULL;

    copy->code = reserve_at(linked_address(copy), size, &copy->module->loaded);
    if (!copy->code)
        copy->code = reserve_near(&copy->module->loaded, size);
    if (!copy->code)
        return "no free addresses near it for the counting code";

    uint64_t counter_offset = counters_reserve(copy->module, plan, &reason);

    if (!counter_offset)
        return reason;

    uint8_t *draft = draft_from_file(plan_file, plan->code.offset, size);

    if (!draft)
        return NO_MAPPING;
    relocate(draft, plan, plan->to_file, linked_address(copy) - (uintptr_t)copy->code);
    relocate(draft, plan, plan->to_counters, counter_offset - plan->counter_offset);
    return install(draft, size, copy->code) ? NULL : NO_MAPPING;
}

/* The loadable segment of code whose pages hold STRETCH, or NULL. */
static const Elf64_Phdr *segment_of(const Loaded *loaded, const PlanStretch *stretch)
{
    for (size_t i = 0; i < loaded->segment_count; i++) {
        const Elf64_Phdr *segment = &loaded->segments[i];

        if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X) &&
            stretch->address >= segment->p_vaddr / PLAN_PAGE * PLAN_PAGE &&
            stretch->address + stretch->size <= whole_pages(segment->p_vaddr + segment->p_filesz))
            return segment;
    }
    return NULL;
}

const char *copy_map(Copy *copy, const Module *module, int plan_file)
{
    struct stat status = {0};

    *copy = (Copy){.module = module, .bias = module->loaded.bias};
    KERNEL(fstat, plan_file, &status);

    long plan = KERNEL(mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, plan_file, 0);

    if (plan < 0)
        return NO_MAPPING;
    copy->plan = (const PlanHeader *)plan;
    copy->plan_size = (size_t)status.st_size;
    if (!plan_is_well_formed(copy->plan, copy->plan_size))
        return "its plan is damaged";

    const PlanStretch *stretches = plan_section(copy->plan, copy->plan->stretches);

    for (uint64_t i = 0; i < copy->plan->stretches.count; i++)
        if (!segment_of(&module->loaded, &stretches[i]))
            return "its code is not in a read-only segment";
    return map_code(copy, plan_file);
}

void copy_unmap(Copy *copy)
{
    if (copy->code)
        KERNEL(munmap, copy->code, whole_pages(copy->plan->code.count));
    if (copy->plan)
        KERNEL(munmap, copy->plan, copy->plan_size);
    *copy = (Copy){0};
}

/* ---- The patches ---- */

static uint8_t *memory_of(const Copy *copy, const PlanStretch *stretch)
{
    return (uint8_t *)(copy->bias + stretch->address);
}

/* The agent's own jumps, in libc and the loader, are the only difference that is allowed. */
static bool is_as_planned(const Copy *copy, const PlanStretch *stretch)
{
    const uint8_t *memory = memory_of(copy, stretch);

    if (!patch_is_within(memory, stretch->size))
        return plan_checksum(memory, stretch->size) == stretch->checksum;

    uint8_t *draft = draft_from_memory(memory, stretch->size);

    if (!draft)
        return false;
    patch_undo_in(draft, memory, stretch->size);

    bool is_same = plan_checksum(draft, stretch->size) == stretch->checksum;

    KERNEL(munmap, draft, stretch->size);
    return is_same;
}

static void aim_jumps(const Copy *copy, const PlanStretch *stretch, uint8_t *draft)
{
    const PlanPatch *patches = plan_section(copy->plan, copy->plan->patches);

    for (const PlanPatch *patch = patches; patch < patches + copy->plan->patches.count; patch++)
        if (patch->address - stretch->address < stretch->size)
            patch_encode_jump(draft + (patch->address - stretch->address), copy->bias + patch->address,
                              (uintptr_t)copy->code + patch->target);
}

static const char *patch_stretch(const Copy *copy, const PlanStretch *stretch, int plan_file)
{
    if (!is_as_planned(copy, stretch))
        return "its code in memory differs from the file (a debugger's breakpoint?)";

    uint8_t *draft = draft_from_file(plan_file, stretch->patched, stretch->size);

    if (!draft)
        return NO_MAPPING;
    if ((uintptr_t)copy->code != linked_address(copy))
        aim_jumps(copy, stretch, draft);
    patch_redo_in(draft, memory_of(copy, stretch), stretch->size);
    return install(draft, stretch->size, memory_of(copy, stretch)) ? NULL : NO_MAPPING;
}

static void restore_stretch(const Copy *copy, const PlanStretch *stretch, int file)
{
    const Elf64_Phdr *segment = segment_of(&copy->module->loaded, stretch);
    const uint64_t offset = segment->p_offset + stretch->address - segment->p_vaddr;
    uint8_t *draft = draft_from_file(file, offset, stretch->size);

    if (!draft)
        return;
    /* The file may have been replaced, by a shorter one too. */
    if (system_is_readable((uintptr_t)draft + stretch->size - PLAN_PAGE) &&
        plan_checksum(draft, stretch->size) == stretch->checksum) {
        patch_redo_in(draft, memory_of(copy, stretch), stretch->size);
        install(draft, stretch->size, memory_of(copy, stretch));
    } else {
        KERNEL(munmap, draft, stretch->size);
    }
}

/* A stretch that cannot be restored still computes the same, as long as the copy stays mapped. */
static void restore_first(const Copy *copy, uint64_t count)
{
    const PlanStretch *stretches = plan_section(copy->plan, copy->plan->stretches);
    long file = KERNEL(openat, AT_FDCWD, copy->module->record.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (file < 0)
        return;
    for (uint64_t i = 0; i < count; i++)
        restore_stretch(copy, &stretches[i], (int)file);
    KERNEL(close, file);
}

/* Checking all the stretches first would have the whole of a large library resident at once. */
const char *copy_patch(const Copy *copy, int plan_file)
{
    const PlanStretch *stretches = plan_section(copy->plan, copy->plan->stretches);

    for (uint64_t i = 0; i < copy->plan->stretches.count; i++) {
        const char *reason = patch_stretch(copy, &stretches[i], plan_file);

        if (reason) {
            restore_first(copy, i);
            return reason;
        }
    }
    /* Each read made its neighbourhood resident, by the megabyte. Only a sample in the copy will read again.
     */
    KERNEL(madvise, copy->plan, copy->plan_size, MADV_DONTNEED);
    return NULL;
}

void copy_unpatch(const Copy *copy)
{
    restore_first(copy, copy->plan->stretches.count);
}
