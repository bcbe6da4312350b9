/* Which modules are counted: asking for their plans, applying them, and finding a copy again by address.
 *
 * Questions are asked by one thread at a time: at the start, and later under the loader's lock. Our own lock
 * guards the slots, and is never held while waiting, for it blocks the program's signals. */
#include "agent/count/copies.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/count/asking.h"
#include "agent/count/copy.h"
#include "agent/count/counters.h"
#include "agent/count/eligibility.h"
#include "agent/count/handlers.h"
#include "agent/count/native/generated.h"
#include "agent/count/rules.h"
#include "agent/own_calls.h"
#include "agent/store.h"
#include "agent/system.h"

enum { MAX_COPIES = 2048, MAX_QUESTIONS = 128, CROWDED_TRIES = 100, CROWDED_PAUSE_NS = 20 * 1000 * 1000 };

typedef struct {
    uint64_t size; /* of the code; 0 in a free slot. Written last, so that a reader needs no lock */
    Copy copy;
    uint64_t module_start, module_end; /* for readers without the lock */
    bool is_withdrawn;                 /* the module has its own code back */
} Slot;

typedef struct {
    const Module *module;
    int descriptor; /* of the connection, and then of the plan or -1 */
} Question;

static struct {
    const char *planner;         /* the socket's path; NULL if counting has never begun */
    bool may_patch, is_counting; /* the second lasts until the patches are gone */
    Lock lock;
    Slot slots[MAX_COPIES];
    uint32_t slot_count;
    Question questions[MAX_QUESTIONS];
    uint32_t question_count;
    bool needs_no_plan[MODULES_MAX], is_settled[MODULES_MAX]; /* by index; the second, until it is unloaded */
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

static void forget_unloaded(void)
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
    copies.may_patch = false;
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

/* ---- Asking ---- */

static void receive_answers(void)
{
    for (uint32_t i = 0; i < copies.question_count; i++) {
        Question *question = &copies.questions[i];
        PlanAnswer answer;

        question->descriptor = asking_receive(copies.planner, question->descriptor, &answer);
        if (answer.verdict == PLAN_REFUSED)
            counters_note_refusal(question->module, answer.reason);
        copies.needs_no_plan[modules_index(question->module)] = answer.verdict == PLAN_NOT_NEEDED;
        if (answer.verdict == PLAN_FORBIDDEN && question->module->record.kind == TRACE_LIBRARY)
            own_calls_inspect(question->module);
        if (answer.verdict == PLAN_FORBIDDEN)
            copies_give_up(answer.reason);
    }
}

/* Any of the answers may forbid counting, so all are heard before the first plan is applied. */
static void settle_questions(void)
{
    receive_answers();
    lock_acquire(&copies.lock);
    for (uint32_t i = 0; i < copies.question_count; i++) {
        const Question *question = &copies.questions[i];

        if (question->descriptor < 0)
            continue;

        const bool has_patches = rules_adopt(question->module, question->descriptor);
        const char *reason =
            has_patches && copies.may_patch ? apply(question->module, question->descriptor) : NULL;

        copies.needs_no_plan[modules_index(question->module)] = !has_patches;
        if (reason)
            counters_note_refusal(question->module, reason);
        KERNEL(close, question->descriptor);
    }
    copies.question_count = 0;
    lock_release(&copies.lock);
}

/* Descriptors on their way through sockets are limited for each user, so other ranks may be in the way too.
 */
static void ask_about(const Module *module)
{
    int connection = asking_send(copies.planner, module->record.path);

    if (asking_is_crowded(connection) && copies.question_count) {
        settle_questions();
        connection = asking_send(copies.planner, module->record.path);
    }
    for (int i = 0; connection == -ETOOMANYREFS && i < CROWDED_TRIES; i++) {
        KERNEL(nanosleep, &(struct timespec){.tv_nsec = CROWDED_PAUSE_NS}, NULL);
        connection = asking_send(copies.planner, module->record.path);
    }
    if (connection >= 0)
        copies.questions[copies.question_count++] = (Question){module, connection};
    else
        counters_note_refusal(module, asking_has_failed()             ? ASKING_FAILURE
                                      : asking_is_crowded(connection) ? ASKING_CROWDED
                                                                      : "its file cannot be read");
    if (copies.question_count == MAX_QUESTIONS)
        settle_questions();
}

static bool awaits_plan(uint32_t index)
{
    const Module *module = modules_at(index);

    return module->present && !copies.is_settled[index] && !copies.needs_no_plan[index] &&
           module->record.kind != TRACE_VDSO && module->record.kind != TRACE_AGENT;
}

static bool has_news(void)
{
    bool news = false;

    for (uint32_t i = 0; modules_at(i); i++) {
        copies.is_settled[i] &= modules_at(i)->present;
        news |= awaits_plan(i);
    }
    return news;
}

/* With an OBSTACLE, what is counted already stays so. */
static void count_new_modules(const char *obstacle)
{
    for (uint32_t i = 0; copies.may_patch && modules_at(i); i++) {
        if (!awaits_plan(i))
            continue;
        copies.is_settled[i] = true;
        if (obstacle)
            counters_note_refusal(modules_at(i), obstacle);
        else
            ask_about(modules_at(i));
    }
    settle_questions();
}

void copies_follow_modules(void)
{
    if (!copies.planner)
        return;
    forget_unloaded();
    if (copies.may_patch && has_news())
        count_new_modules(why_ineligible_in_process());
}

static const char *why_ineligible_at_start(void)
{
    const char *obstacle = why_ineligible_in_process();

    for (uint32_t i = 0; !obstacle && modules_at(i); i++)
        obstacle = why_ineligible_in_module(modules_at(i));
    if (!obstacle && modules_may_be_stale())
        return "the dynamic loader could not be followed";
    if (!obstacle && !handlers_start())
        return "its signal handlers could not be followed";
    return obstacle;
}

void copies_start(const char *planner)
{
    if (!planner)
        return;

    const char *reason = why_ineligible_at_start();

    if (reason || !counters_start(&reason)) {
        counters_note_refusal(NULL, reason);
        return;
    }
    copies.planner = planner;
    copies.may_patch = copies.is_counting = true;
    count_new_modules(NULL);
    if (asking_found_nobody()) {
        copies.may_patch = copies.is_counting = false;
        counters_note_refusal(NULL, PLAN_OUT_OF_REACH);
    }
}

/* Another thread may have been in dlopen. The answers to its questions are the parent's. */
void copies_after_fork(void)
{
    copies.lock = (Lock){0};
    copies.question_count = 0;
}
