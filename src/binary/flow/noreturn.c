/* A function of another file is known by its name. One of this file never returns if it has no way out but
 * tail calls of functions that never return. */
#include "binary/flow/noreturn.h"

#include "binary/private.h"

enum { TAIL_CALL_LIMIT = 16 };
enum { UNEXAMINED, RETURNS, NEVER_RETURNS };

/* MPI_Abort is not among them: it is not declared so, and compilers put code after it. */
static const char *const final_names[] = {
    "_Exit",
    "_Unwind_Resume",
    "_ZSt10unexpectedv",
    "_ZSt9terminatev",
    "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
    "_ZSt21__glibcxx_assert_failPKciS0_S0_",
    "__assert",
    "__assert_fail",
    "__assert_perror_fail",
    "__chk_fail",
    "__cxa_bad_cast",
    "__cxa_bad_typeid",
    "__cxa_call_terminate",
    "__cxa_call_unexpected",
    "__cxa_deleted_virtual",
    "__cxa_pure_virtual",
    "__cxa_rethrow",
    "__cxa_throw",
    "__cxa_throw_bad_array_new_length",
    "__fortify_fail",
    "__libc_fatal",
    "__libc_start_main",
    "__longjmp_chk",
    "__pthread_unwind_next",
    "__stack_chk_fail",
    "_exit",
    "_gfortran_abort",
    "_gfortran_error_stop_numeric",
    "_gfortran_error_stop_string",
    "_gfortran_exit_i4",
    "_gfortran_exit_i8",
    "_gfortran_os_error",
    "_gfortran_os_error_at",
    "_gfortran_runtime_error",
    "_gfortran_runtime_error_at",
    "_gfortran_stop_numeric",
    "_gfortran_stop_string",
    "_longjmp",
    "abort",
    "err",
    "errx",
    "exit",
    "g_assertion_message_expr",
    "longjmp",
    "pthread_exit",
    "quick_exit",
    "siglongjmp",
    "thrd_exit",
    "verr",
    "verrx",
};

/* std::__throw_length_error and its kin, in libstdc++ and in libc++. */
static bool is_throw_helper(const char *name)
{
    static const char *const namespaces[] = {"_ZSt", "_ZNSt3__1"};

    for (size_t i = 0; i < G_N_ELEMENTS(namespaces); i++) {
        if (g_str_has_prefix(name, namespaces[i])) {
            const char *length = name + strlen(namespaces[i]);

            return g_str_has_prefix(length + strspn(length, "0123456789"), "__throw_");
        }
    }
    return false;
}

static bool is_final_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(final_names); i++)
        if (strcmp(name, final_names[i]) == 0)
            return true;
    return is_throw_helper(name);
}

static bool never_returns(Binary *binary, const Instruction *call, int depth);

static bool has_way_out(Binary *binary, const BinaryFunction *function, const BinaryFunction *part, int depth)
{
    Code code = image_code_of(binary->image, part);
    InstructionKind last = INSTRUCTION_INVALID;
    Instruction instruction;

    while (instruction_next(&code, &instruction)) {
        bool jumps = instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_BRANCH;

        if (instruction.kind == INSTRUCTION_RETURN || instruction.kind == INSTRUCTION_INVALID)
            return true;
        if (jumps && instruction.target - part->address >= part->size &&
            binary_function_at(binary, instruction.target) != function &&
            !never_returns(binary, &instruction, depth + 1))
            return true;
        if (instruction.kind != INSTRUCTION_PADDING)
            last = instruction.kind;
    }
    return last != INSTRUCTION_CALL && last != INSTRUCTION_JUMP && last != INSTRUCTION_TRAP;
}

static bool function_never_returns(Binary *binary, uint64_t address, int depth)
{
    const BinaryFunction *function = binary_function_at(binary, address);

    if (!function || function->address != address)
        return false;

    /* A stub, even where no section marks the PLT. */
    Code code = image_code_between(binary->image, address, span_end(function));
    Instruction first;
    if (instruction_next(&code, &first) && first.kind == INSTRUCTION_JUMP && first.slot)
        return never_returns(binary, &first, depth + 1);

    const BinaryFunction *cold = binary_cold_part(binary, function);
    return !has_way_out(binary, function, function, depth) &&
           !(cold && has_way_out(binary, function, cold, depth));
}

/* The code of a function counts for more than its name: a program may have an err of its own. */
static bool examine(Binary *binary, const Instruction *call, int depth)
{
    if (call->target)
        return function_never_returns(binary, call->target, depth);

    uint64_t own =
        GPOINTER_TO_SIZE(g_hash_table_lookup(binary->plt.definitions, GSIZE_TO_POINTER(call->slot)));
    if (own)
        return function_never_returns(binary, own, depth);

    const char *name = spans_name_at(binary->plt.slots, call->slot);
    return name && is_final_name(name);
}

static bool never_returns(Binary *binary, const Instruction *call, int depth)
{
    void *callee = GSIZE_TO_POINTER(call->target ? call->target : call->slot);

    if (!callee || depth > TAIL_CALL_LIMIT)
        return false;

    int verdict = GPOINTER_TO_INT(g_hash_table_lookup(binary->returning, callee));
    if (verdict == UNEXAMINED) {
        /* Functions that jump to each other get this answer meanwhile. */
        g_hash_table_insert(binary->returning, callee, GINT_TO_POINTER(RETURNS));
        verdict = examine(binary, call, depth) ? NEVER_RETURNS : RETURNS;
        g_hash_table_insert(binary->returning, callee, GINT_TO_POINTER(verdict));
    }
    return verdict == NEVER_RETURNS;
}

bool noreturn_call(Binary *binary, const Instruction *call)
{
    if (!binary->returning)
        binary->returning = g_hash_table_new(NULL, NULL);
    return never_returns(binary, call, 0);
}
