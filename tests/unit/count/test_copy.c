/* Copies of hand-written functions, run beside their originals. Each instruction is a piece with a counter,
 * so a counter goes wherever one can. */
#include "unit.h"

#include <Zydis/Zydis.h>
#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "count/copy.h"
#include "count/x86/movable.h"

typedef struct {
    const uint8_t *start, *end;
} Text;

/* CODE is the function. OUTSIDE follows it, at the label 9. */
#define TEXT(name, code, outside)                                                         \
    extern const uint8_t name##_start[], name##_end[];                                    \
    __asm__(".pushsection .rodata\n" #name "_start: " code "\n" #name "_end: 9: " outside \
            "\n.fill 1024\n.popsection");                                                 \
    static const Text name = {name##_start, name##_end}

enum { OUTSIDE = 1024, COPY_AT = 1 << 16, MEMORY = 1 << 17, MOST_PIECES = 256 };

static uint8_t *memory;
static uint64_t block[PLAN_FIRST_COUNTER / 8 + MOST_PIECES];
static uint64_t *const counters = block + PLAN_FIRST_COUNTER / 8;

static int piece_at(const GArray *pieces, uint64_t address)
{
    for (unsigned i = 0; i < pieces->len; i++)
        if (g_array_index(pieces, Piece, i).address == address)
            return (int)i;
    return NO_PIECE;
}

/* The function's address is 0. */
static Copy *copy_of(Text text)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    g_autoptr(GArray) entries = g_array_new(FALSE, TRUE, sizeof(int));
    uint64_t size = (uint64_t)(text.end - text.start);
    Movable moves[MOST_PIECES] = {0};

    for (uint64_t at = 0, end; at < size; at = end) {
        Movable *move = &moves[pieces->len];

        end = movable_decode(move, at, text.start + at, size - at) ? at + move->size : size;
        g_array_append_val(pieces, ((Piece){at, end, text.start + at, .counter = (int)pieces->len}));
    }
    for (int i = 0; i < (int)pieces->len; i++) {
        Piece *piece = &g_array_index(pieces, Piece, i);

        piece->next = piece_at(pieces, piece->end);
        piece->taken = moves[i].kind >= MOVE_JUMP ? piece_at(pieces, moves[i].target) : NO_PIECE;
        if (piece->taken != NO_PIECE && piece->taken <= i)
            g_array_index(pieces, Piece, piece->taken).starts_loop = true;
    }
    return copy_new(&(Route){pieces, g_array_set_size(entries, 1), (int)pieces->len});
}

static long call(size_t address, long argument)
{
    return ((long (*)(long))(memory + address))(argument);
}

/* Runs the original and the copy, and leaves the counters as the copy did. */
static void assert_both_give(Text text, long argument, long result)
{
    g_autoptr(Copy) copy = copy_of(text);

    assert_non_null(copy);
    assert_true(copy_link(copy, COPY_AT, PLAN_FIRST_COUNTER));
    memcpy(memory, text.start, (size_t)(text.end - text.start) + OUTSIDE);
    memcpy(memory + COPY_AT, copy->code->data, copy->code->len);
    memset(block, 0, sizeof block);
    assert_int_equal(call(0, argument), result);
    assert_int_equal(call(COPY_AT + g_array_index(copy->entries, uint32_t, 0), argument), result);
}

#define assert_counts(...) \
    assert_memory_equal(counters, ((uint64_t[]){__VA_ARGS__}), sizeof((uint64_t[]){__VA_ARGS__}))

static uint64_t original_at(const Copy *copy, uint32_t offset, PlaceState *state)
{
    PlanHeader plan = {.places.count = copy->places->len};

    plan.places.offset = (uintptr_t)copy->places->data - (uintptr_t)&plan;
    return plan_original(&plan, offset, state);
}

TEXT(sum, "xor %eax, %eax; 1: add %rdi, %rax; dec %rdi; jnz 1b; ret", "");

TEST(a_loop_is_counted)
{
    assert_both_give(sum, 10, 55);
    assert_counts(1, 10, 10, 10, 1);
}

TEXT(operands,
     "imul $3, 9f(%rip), %rax; addl $1, 8f(%rip); subl $1, 8f(%rip); lea 9f(%rip), %rdx; add (%rdx), %rax; "
     "ret",
     ".quad 11; .fill 128; 8: .long 0");

TEST(relative_operands_reach_the_file_even_before_an_immediate)
{
    assert_both_give(operands, 0, 44);
}

TEXT(
    kept,
    "mov %rdi, -8(%rsp); mov $40, %eax; xor %ecx, %ecx; cmp $5, %rdi; shl %cl, %rdx; repe cmpsb; jmp 1f; ud2;"
    "1: sete %cl; lea (%rax, %rcx), %rax; jl 9f; add -8(%rsp), %rax; ret",
    "setl %al; ret");

TEST(live_flags_rax_and_the_red_zone_are_kept)
{
    assert_both_give(kept, 5, 46);
    assert_counts(1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1);
    assert_both_give(kept, 6, 46);
    assert_both_give(kept, -4, 1);
    assert_counts(1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 0, 0);
}

TEXT(odd, "mov %rdi, %rcx; xor %eax, %eax; jrcxz 2f; 1: .rept 20; inc %eax; .endr; loop 1b; 2: ret", "");

TEST(branches_without_a_wide_form_reach_far)
{
    assert_both_give(odd, 0, 0);
    assert_counts(1, 1, 1, 0);
    assert_both_give(odd, 3, 60);
    assert_counts(1, 1, 1, 3);
}

TEXT(calling, "nop; call 9f; 1: lea 1b(%rip), %rdx; sub %rdx, %rax; ret", "mov (%rsp), %rax; ret");

TEST(a_callee_sees_the_original_return_address)
{
    assert_both_give(calling, 0, 0);
    assert_counts(1, 1, 0, 0, 0);
}

TEXT(indirect, "lea 9f(%rip), %rax; cmp $1, %edi; jmp *%rax", "mov $0, %eax; sete %al; ret");

TEST(an_indirect_jump_carries_the_flags)
{
    assert_both_give(indirect, 1, 1);
    assert_both_give(indirect, 2, 0);
    assert_counts(1, 1, 1);
}

TEST(places_lead_back_and_a_short_loop_stays_short_and_aligned)
{
    g_autoptr(Copy) copy = copy_of(sum);
    PlaceState where;

    /* The loop: inc, add, inc, dec, the 40 bytes that keep the flags, and jnz. */
    const uint32_t loop = 16, dec = loop + 21, keeping = dec + 3, jnz = keeping + 40;
    assert_int_equal(copy->alignment, 64);
    assert_memory_equal(copy->code->data + jnz, ((uint8_t[]){0x75, (uint8_t)(loop - jnz - 2)}), 2);
    assert_int_equal(original_at(copy, loop, &where), 2);
    assert_int_equal(original_at(copy, dec, &where), 5);
    for (uint32_t offset = 0; offset <= 40; offset++) {
        assert_int_equal(original_at(copy, keeping + offset, &where), 8);
        assert_int_equal(where, offset < 9 || offset == 40 ? PLACE_SAME
                                : offset < 31              ? PLACE_ADDING
                                                           : PLACE_SPILLED);
    }
}

TEXT(wide,
     "vfmadd231pd 9f(%rip){1to8}, %zmm1, %zmm30{%k1}; vcmpps $1, 9f(%rip), %zmm2, %k2; xbegin 9f;"
     "vaddpd 64(%rbp), %zmm1, %zmm2; ret",
     "");

/* Few CPUs can run both of these. */
TEST(avx512_and_xbegin_lead_where_they_did)
{
    g_autoptr(Copy) copy = copy_of(wide);
    g_autoptr(GString) listing = g_string_new(NULL);
    ZydisDisassembledInstruction decoded;

    assert_true(copy_link(copy, COPY_AT, PLAN_FIRST_COUNTER));
    for (size_t at = 0; at < copy->code->len; at += decoded.info.length) {
        assert_true(
            ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, COPY_AT + at,
                                               copy->code->data + at, copy->code->len - at, &decoded)));
        if (!strstr(decoded.text, "gs:") && decoded.info.mnemonic != ZYDIS_MNEMONIC_LEA)
            g_string_append_printf(listing, "%s\n", decoded.text);
    }
    assert_string_equal(listing->str, "vfmadd231pd zmm30 {k1}, zmm1, [0x0000000000000023] {1to8}\n"
                                      "vcmpps k2, zmm2, [0x0000000000000023], 0x01\n"
                                      "xbegin 0x0000000000010098\n"
                                      "jmp 0x000000000001009D\n"
                                      "jmp 0x0000000000000023\n"
                                      "vaddpd zmm2, zmm1, [rbp+0x40]\n"
                                      "ret\n");
}

TEXT(far_return, "nop; lretq", "");
TEXT(narrow_address, "mov 0(%eip), %eax; ret", "");
TEXT(narrow_jump, ".byte 0x66, 0xe9, 0, 0, 0, 0; ret", "");

TEST(what_cannot_be_moved_is_refused)
{
    g_autoptr(Copy) copy = copy_of(operands);

    assert_null(copy_of(far_return));
    assert_null(copy_of(narrow_address));
    assert_null(copy_of(narrow_jump));
    assert_false(copy_link(copy, 3L << 30, PLAN_FIRST_COUNTER));
}

static int set_up(void **state G_GNUC_UNUSED)
{
    memory = mmap(NULL, MEMORY, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED || syscall(SYS_arch_prctl, ARCH_SET_GS, block) != 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_is_counted),
        cmocka_unit_test(relative_operands_reach_the_file_even_before_an_immediate),
        cmocka_unit_test(live_flags_rax_and_the_red_zone_are_kept),
        cmocka_unit_test(branches_without_a_wide_form_reach_far),
        cmocka_unit_test(a_callee_sees_the_original_return_address),
        cmocka_unit_test(an_indirect_jump_carries_the_flags),
        cmocka_unit_test(places_lead_back_and_a_short_loop_stays_short_and_aligned),
        cmocka_unit_test(avx512_and_xbegin_lead_where_they_did),
        cmocka_unit_test(what_cannot_be_moved_is_refused),
    };

    return cmocka_run_group_tests(tests, set_up, NULL);
}
