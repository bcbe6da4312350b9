/* Applying plans, taking them back, and finding a copy again by address. */
#include "agent/count/copies.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/count/copy.h"
#include "agent/count/counters.h"
#include "agent/count/native/generated.h"
#include "agent/store.h"
#include "agent/system.h"

enum { MAX_COPIES = 2048 };

typedef struct {
    uint64_t size; /* of the code; 0 in a free slot. Written last, so that a reader needs no lock */
    Copy copy;
    uint64_t module_start, module_end; /* for readers without the lock */
    bool is_withdrawn;                 /* the module has its own code back */
} Slot;

static struct {
    Lock lock;
    bool is_counting; /* it lasts until the patches are gone */
    Slot slots[MAX_COPIES];
    uint32_t slot_count;
} copies;

/* ---- Finding ---- */

static const Slot *slot_of_copy(uint64_t address)
{
    for (uint32_t i = 0, count = __atomic_load_n(&copies.slot_count, __ATOMIC_ACQUIRE); i < count; i++) {
        const Slot *slot = &copies.slots[i];
        const uint64_t size = __atomic_load_n(&slot->size, __ATOMIC_ACQUIRE);

        if (address - (uintptr_t)slot->copy.code < size &&
            size == __atomic_load_n(&slot->size, __ATOMIC_ACQUIRE))
            return slot;
    }
    return NULL;
}

bool copies_original(uint64_t address, uint64_t *original, PlaceState *state)
{
    const Slot *slot = slot_of_copy(address);

    if (slot)
        *original = slot->copy.bias +
                    plan_original(slot->copy.plan, (uint32_t)(address - (uintptr_t)slot->copy.code), state);
    return slot;
}

bool copies_is_abandoned(uint64_t address)
{
    const Slot *slot = slot_of_copy(address);

    return slot && __atomic_load_n(&slot->is_withdrawn, __ATOMIC_ACQUIRE);
}

/* An unrolled loop has several copies of an instruction, and the counts stay right in the next after FROM. */
static const uint8_t *find_in_copy(const Copy *copy, uint64_t address, uint64_t from)
{
    const PlanPlace *places = plan_section(copy->plan, copy->plan->places);
    const PlanPlace *end = places + copy->plan->places.count;
    const uint8_t *first = NULL;

    for (const PlanPlace *place = places; place < end; place++) {
        uint64_t size = (place + 1 < end ? place[1].offset : copy->plan->code.count) - place->offset;
        uint64_t distance = address - place->address;

        if (place->state != PLACE_SAME || distance >= (place->in_step ? size : 1))
            continue;

        const uint8_t *found = copy->code + place->offset + distance;

        if ((uintptr_t)found > from)
            return found;
        first = first ? first : found;
    }
    return first;
}

uint64_t copies_resume_at(uint64_t original, uint64_t from)
{
    const Module *module = modules_find(original);

    for (uint32_t i = 0, count = __atomic_load_n(&copies.slot_count, __ATOMIC_ACQUIRE); i < count; i++) {
        const Slot *slot = &copies.slots[i];

        if (__atomic_load_n(&slot->size, __ATOMIC_ACQUIRE) && slot->copy.module == module &&
            !slot->is_withdrawn) {
            const uint8_t *found = find_in_copy(&slot->copy, original - slot->copy.bias, from);

            return found ? (uintptr_t)found : original;
        }
    }
    return original;
}

/* ---- Applying ---- */

static Slot *free_slot(void)
{
    for (Slot *slot = copies.slots; slot < copies.slots + copies.slot_count; slot++)
        if (!slot->size)
            return slot;
    if (copies.slot_count == MAX_COPIES)
        return NULL;
    return &copies.slots[__atomic_fetch_add(&copies.slot_count, 1, __ATOMIC_RELEASE)];
}

static const char *apply(const Module *module, int plan_file)
{
    Slot *slot = free_slot();

    if (!slot)
        return "more than 2,048 libraries are counted already";

    const char *reason = copy_map(&slot->copy, module, plan_file);

    if (reason) {
        copy_unmap(&slot->copy);
        return reason;
    }
    slot->module_start = module->loaded.start;
    slot->module_end = module->loaded.end;
    __atomic_store_n(&slot->size, slot->copy.plan->code.count, __ATOMIC_RELEASE);
    reason = copy_patch(&slot->copy);
    slot->is_withdrawn = reason != NULL;
    return reason;
}

void copies_add(const Module *module, int plan_file)
{
    lock_acquire(&copies.lock);

    const char *reason = copies.is_counting ? apply(module, plan_file) : NULL;

    if (reason)
        counters_note_refusal(module, reason);
    lock_release(&copies.lock);
}

void copies_forget_unloaded(void)
{
    lock_acquire(&copies.lock);
    for (Slot *slot = copies.slots; slot < copies.slots + copies.slot_count; slot++) {
        if (slot->size && !slot->copy.module->present) {
            __atomic_store_n(&slot->size, 0, __ATOMIC_RELEASE);
            copy_unmap(&slot->copy);
        }
    }
    lock_release(&copies.lock);
}

/* ---- Withdrawing ---- */

static bool is_patched(const Slot *slot)
{
    return slot->size && slot->copy.module->present && !slot->is_withdrawn;
}

/* The copy stays mapped, for threads that are in it. */
static void withdraw(Slot *slot)
{
    __atomic_store_n(&slot->is_withdrawn, copy_unpatch(&slot->copy), __ATOMIC_RELEASE);
}

/* In a child that was forked behind libc's back, the lock's holder may be gone. */
static bool take_lock(void)
{
    if (!store_is_ours())
        return lock_try(&copies.lock);
    lock_acquire(&copies.lock);
    return true;
}

void copies_give_up(const char *reason)
{
    if (copies_are_given_up() || !take_lock())
        return;
    for (Slot *slot = copies.slots; slot < copies.slots + copies.slot_count; slot++)
        if (is_patched(slot))
            withdraw(slot);
    __atomic_store_n(&copies.is_counting, false, __ATOMIC_RELEASE);
    counters_note_refusal(NULL, reason);
    lock_release(&copies.lock);
}

/* Allocators come here all the time, and must not wait for each other. */
void copies_withdraw_from(uint64_t start, uint64_t end)
{
    for (uint32_t i = 0, count = __atomic_load_n(&copies.slot_count, __ATOMIC_ACQUIRE); i < count; i++) {
        Slot *slot = &copies.slots[i];

        if (end <= slot->module_start || start >= slot->module_end || !take_lock())
            continue;
        if (is_patched(slot) && copy_depends_on(&slot->copy, start, end)) {
            withdraw(slot);
            counters_note_refusal(slot->copy.module, "the program changes its code");
        }
        lock_release(&copies.lock);
    }
}

static const PlanPatch *source_of_jump(const uint8_t *code, size_t size, size_t at)
{
    const PlanPatch *patch = NULL;

    for (const Slot *slot = copies.slots; !patch && slot < copies.slots + copies.slot_count; slot++)
        if (slot->size && slot->copy.module->present)
            patch = copy_source_of_jump(&slot->copy, code, size, at);
    return patch;
}

void copies_mend_duplicates(uint8_t *code, size_t size)
{
    if (!take_lock())
        return;
    for (size_t at = 0; at + PLAN_JUMP_SIZE <= size; at++) {
        const PlanPatch *patch = generated_is_jump(code + at) ? source_of_jump(code, size, at) : NULL;

        if (patch && KERNEL(mprotect, code, size, PROT_READ | PROT_WRITE) == 0)
            memcpy(code + at, patch->replaced, PLAN_JUMP_SIZE);
    }
    lock_release(&copies.lock);
}

bool copies_are_given_up(void)
{
    return !__atomic_load_n(&copies.is_counting, __ATOMIC_ACQUIRE);
}

void copies_start(void)
{
    copies.is_counting = true;
}

void copies_after_fork(void)
{
    copies.lock = (Lock){0};
}
