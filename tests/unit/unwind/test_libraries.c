/* Every row of real libraries' unwind tables, against libdw.
 *
 * Both sides take one step from the same made-up registers, over a memory whose words are hashes of their
 * addresses. So equal results mean equal rules. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "unit.h"
#include "unwind/unwind.h"

#define LIBRARIES "/usr/lib/x86_64-linux-gnu/"

static uint64_t word_at(uint64_t address)
{
    return (address * 0x9e3779b97f4a7c15) >> 8 | 1;
}

static bool read_word(UnwindMemory *memory G_GNUC_UNUSED, uint64_t address, uint64_t *value)
{
    *value = word_at(address);
    return true;
}

static uint64_t apply(uint8_t atom, uint64_t left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_shl:
        return left << right;
    default:
        assert_int_equal(atom, DW_OP_ge);
        return (int64_t)left >= (int64_t)right;
    }
}

/* Evaluates what libdw decoded. A LOCATION is an address, unless its operations say otherwise. */
static uint64_t evaluate(const Dwarf_Op *ops, size_t count, const uint64_t *registers, uint64_t cfa,
                         bool location)
{
    uint64_t stack[32] = {0}, *top = stack;

    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        switch (op->atom) {
        case DW_OP_regx:
            return registers[op->number];
        case DW_OP_stack_value:
            return *top;
        case DW_OP_call_frame_cfa:
            *++top = cfa;
            break;
        case DW_OP_bregx:
            *++top = registers[op->number] + op->number2;
            break;
        case DW_OP_breg0 ... DW_OP_breg16:
            *++top = registers[op->atom - DW_OP_breg0] + op->number;
            break;
        case DW_OP_lit0 ... DW_OP_lit31:
            *++top = op->atom - DW_OP_lit0;
            break;
        case DW_OP_const1u ... DW_OP_consts:
            *++top = op->number;
            break;
        case DW_OP_plus_uconst:
            *top += op->number;
            break;
        case DW_OP_deref:
            *top = word_at(*top);
            break;
        case DW_OP_drop:
            top--;
            break;
        default:
            top--;
            *top = apply(op->atom, top[0], top[1]);
        }
    }
    return location ? word_at(*top) : *top;
}

static void check_step(const EhFrame *table, Dwarf_Frame *frame, uint64_t address)
{
    UnwindRegisters before = {.interrupted = true};
    UnwindMemory memory = {.read = read_word};
    Dwarf_Op storage[3], *ops;
    size_t count;
    bool signal_frame;

    for (unsigned i = 0; i < UNWIND_REGISTER_COUNT; i++)
        before.value[i] = i == UNWIND_PC ? address : word_at(i + 1);

    UnwindRegisters after = before;
    UnwindRule rule = unwind_rule_find(table, address);
    UnwindResult result = unwind_step(&rule, &after, &memory);

    assert_int_equal(dwarf_frame_register(frame, UNWIND_PC, storage, &ops, &count), 0);
    assert_int_equal(result, count == 0 ? UNWIND_ENDED : UNWIND_STEPPED);
    if (result == UNWIND_ENDED)
        return;
    dwarf_frame_info(frame, NULL, NULL, &signal_frame);
    assert_int_equal(after.interrupted, signal_frame);

    assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
    uint64_t cfa = evaluate(ops, count, before.value, 0, false);
    for (int i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        assert_int_equal(dwarf_frame_register(frame, i, storage, &ops, &count), 0);
        if (count > 0)
            assert_int_equal(after.value[i], evaluate(ops, count, before.value, cfa, true));
        else if (!ops)
            assert_int_equal(after.value[i], before.value[i]);
    }
}

static void check_entry(const EhFrame *table, Dwarf_CFI *reference, const EhEntry *entry)
{
    for (Dwarf_Addr address = entry->start, end; address < entry->end; address = end) {
        Dwarf_Frame *frame;

        assert_int_equal(dwarf_cfi_addrframe(reference, address, &frame), 0);
        dwarf_frame_info(frame, NULL, &end, NULL);
        check_step(table, frame, address);
        check_step(table, frame, MIN(end, entry->end) - 1);
        free(frame);
    }
}

static void check_library(const char *path)
{
    int fd = open(path, O_RDONLY);
    size_t size, segment_count, entry_count = 0;
    EhFrame table;
    EhEntry entry, found;

    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    assert_non_null(elf);
    const char *image = elf_rawfile(elf, &size);
    Dwarf_CFI *reference = dwarf_getcfi_elf(elf);
    elf_getphdrnum(elf, &segment_count);

    assert_true(eh_frame_from_file(&table, elf64_getphdr(elf), segment_count, image, size));
    for (size_t position = 0; eh_frame_next(&table, &position, &entry); entry_count++) {
        check_entry(&table, reference, &entry);
        assert_true(!eh_frame_find(&table, entry.end, &found) || found.start == entry.end);
    }
    assert_int_equal(entry_count, table.index_length);
    assert_true(entry_count > 100);
    assert_int_equal(unwind_rule_find(&table, 1).kind, UNWIND_RULE_NONE);

    dwarf_cfi_end(reference);
    elf_end(elf);
    close(fd);
}

TEST(libc_with_its_trampoline_and_thread_entries)
{
    check_library(LIBRARIES "libc.so.6");
}

TEST(the_loader_with_its_frames_on_rbx)
{
    check_library(LIBRARIES "ld-linux-x86-64.so.2");
}

TEST(libmvec_with_its_realigned_stacks)
{
    check_library(LIBRARIES "libmvec.so.1");
}

TEST(libstdcxx_with_its_personality_routine)
{
    check_library(LIBRARIES "libstdc++.so.6");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libc_with_its_trampoline_and_thread_entries),
        cmocka_unit_test(the_loader_with_its_frames_on_rbx),
        cmocka_unit_test(libmvec_with_its_realigned_stacks),
        cmocka_unit_test(libstdcxx_with_its_personality_routine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
