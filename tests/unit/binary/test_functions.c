/* The bounds and names of functions, against nm and readelf. */
#include <dlfcn.h>
#include <sys/auxv.h>

#include "unit.h"
#include "workshop.h"

static void assert_bounds(Binary *binary, uint64_t start, uint64_t end)
{
    const BinaryFunction *function = binary_function_at(binary, start);

    assert_non_null(function);

    const BinaryFunction *part = function->address == start ? function : binary_cold_part(binary, function);
    assert_non_null(part);
    assert_int_equal(part->address, start);
    assert_int_equal(part->size, end - start);
    assert_ptr_equal(binary_function_at(binary, end - 1), function);
}

/* Each line is a start and an end. */
static void assert_all_bounds(Binary *binary, char **lines)
{
    for (char *rest; *lines; lines++) {
        uint64_t start = g_ascii_strtoull(*lines, &rest, 16);

        assert_bounds(binary, start, g_ascii_strtoull(rest, NULL, 16));
    }
}

TEST(a_stripped_library_has_the_bounds_of_its_unwind_data_and_only_its_exported_names)
{
    const char *path = LIBRARIES "libgomp.so.1";
    g_autoptr(Binary) binary = workshop_open(path, "");
    g_auto(GStrv) ranges = workshop_lines("readelf -wNf %s | sed -n 's/.* pc=//p' | tr . ' ' | sort", path);
    g_auto(GStrv) exports = workshop_lines("nm -D --without-symbol-versions %s | sed -n 's/ T / /p'", path);
    g_auto(GStrv) addresses = workshop_lines("nm -D %s | sed -n 's/ T .*//p'", path);

    assert_all_bounds(binary, ranges + 2); /* the first two are tables of stubs */
    for (char **range = ranges + 2; *range; range++) {
        const char *name = workshop_name_at(binary, g_ascii_strtoull(*range, NULL, 16));
        uint64_t start = binary_function_at(binary, g_ascii_strtoull(*range, NULL, 16))->address;
        g_autofree char *address = g_strdup_printf("%016" G_GINT64_MODIFIER "x", start);
        g_autofree char *export = g_strjoin(" ", address, name, NULL);

        if (g_strv_contains((const char **)addresses, address))
            assert_true(g_strv_contains((const char **)exports, export));
        else
            assert_string_equal(name, "(none)");
    }
    assert_string_equal(binary_soname(binary), "libgomp.so.1");
    assert_false(binary_has_symbols(binary));
    assert_null(binary_function_at(binary, 0));
    assert_null(binary_function_at(binary, UINT64_MAX));
}

TEST(a_cxx_library_has_the_bounds_of_its_symbols)
{
    const char *path = LIBRARIES "libstdc++.so.6";
    g_autoptr(Binary) binary = workshop_open(path, "");
    g_auto(GStrv) lines = workshop_lines("nm -DS %s | grep -E '^\\w+ \\w+ [TW] '", path);

    for (char **line = lines, *rest; *line; line++) {
        uint64_t start = g_ascii_strtoull(*line, &rest, 16);

        assert_bounds(binary, start, start + g_ascii_strtoull(rest, NULL, 16));
    }
}

/* No unwind data and no sizes. Each function is followed by a label for its end, and by padding. */
static const char assembly[] = ".globl named\n"
                               "named: test %edi, %edi; jz 1f; ret; .p2align 4; 1: inc %eax; ret\n"
                               "named_end: .p2align 5\n"
                               "looping: jmp 2f; 1: dec %edi; 2: jnz 1b; jmp named\n"
                               "looping_end: .p2align 5, 0xcc\n"
                               "switching: jz 1f; jmp *%rax; 1: ret; inc %eax; jmp 1b\n"
                               "switching_end:\n"
                               "last: call looping; ud2\n"
                               "last_end:\n"
                               ".section .note.GNU-stack\n";

TEST(assembly_without_unwind_data_is_split_where_its_flow_ends)
{
    static const char *const names[] = {"named", "looping", "switching", "last"};

    workshop_write("kernels.s", assembly);
    workshop_run("gcc -shared -nostdlib -Wl,-Bsymbolic kernels.s -o kernels; strip kernels -o stripped");

    g_autoptr(Binary) binary = workshop_open("stripped", "");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *end_label = g_strconcat(names[i], "_end", NULL);
        uint64_t start = workshop_address("kernels", names[i]);

        assert_bounds(binary, start, workshop_address("kernels", end_label));
        assert_string_equal(workshop_name_at(binary, start), i == 0 ? "named" : "(none)");
    }
    assert_string_equal(workshop_name_at(binary, workshop_address("kernels", "named_end")), "(none)");
}

TEST(bounds_survive_without_section_headers_and_without_a_search_table)
{
    workshop_write("main.c", "int main(int count, char **words) { return count + **words; }");
    workshop_run("gcc -O2 -static main.c -o static; strip static -o static.bare;"
                 "gcc -O2 main.c -o dynamic; cp dynamic dynamic.bare;"
                 "dd if=/dev/zero of=dynamic.bare bs=1 seek=40 count=8 conv=notrunc status=none;"
                 "dd if=/dev/zero of=dynamic.bare bs=1 seek=60 count=4 conv=notrunc status=none");

    for (const char *const *path = (const char *const[]){"static", "dynamic", NULL}; *path; path++) {
        g_autofree char *bare = g_strconcat(*path, ".bare", NULL);
        g_autoptr(Binary) binary = workshop_open(bare, "");
        g_auto(GStrv) lines = workshop_lines("nm -S %s | grep ' _start$'", *path);
        char *rest;
        uint64_t start = g_ascii_strtoull(lines[0], &rest, 16);

        assert_bounds(binary, start, start + g_ascii_strtoull(rest, NULL, 16));
        assert_string_equal(workshop_name_at(binary, start), "(none)");
    }
}

/* The name of the code that the loader binds SYMBOL to: for an indirect function, this processor's variant.
 */
static void assert_bound_name(const char *library, const char *debug_dirs, const char *symbol,
                              const char *pattern)
{
    void *handle = dlopen(library, RTLD_LAZY), *code = dlsym(handle, symbol);
    Dl_info module;

    assert_true(dladdr(code, &module));

    g_autoptr(Binary) binary = workshop_open(module.dli_fname, debug_dirs);
    const char *name = workshop_name_at(binary, (uintptr_t)code - (uintptr_t)module.dli_fbase);
    if (!g_pattern_match_simple(pattern, name))
        fail_msg("%s is named %s", symbol, name);
    dlclose(handle);
}

TEST(the_public_alias_is_preferred)
{
    for (const char *const *dirs = (const char *const[]){"", "/usr/lib/debug", NULL}; *dirs; dirs++) {
        assert_bound_name("libc.so.6", *dirs, "__libc_malloc", "malloc");
        assert_bound_name("libc.so.6", *dirs, "__libc_free", "free");
        assert_bound_name("libc.so.6", *dirs, "_IO_fopen", "fopen");
        assert_bound_name("libc.so.6", *dirs, "pthread_cond_wait", "pthread_cond_wait");
    }
    workshop_write("mpi.c", "void PMPI_Send(void) {}\n"
                            "void ompi_send_f(void) {}\n"
                            "#pragma weak MPI_Send = PMPI_Send\n"
                            "#pragma weak pmpi_send_ = ompi_send_f\n"
                            "#pragma weak mpi_send_ = ompi_send_f\n");
    workshop_run("gcc -shared -fPIC mpi.c -o mpi.so");
    assert_bound_name("./mpi.so", "", "PMPI_Send", "MPI_Send");
    assert_bound_name("./mpi.so", "", "ompi_send_f", "mpi_send_");
}

TEST(variants_without_a_name_take_that_of_their_indirect_function)
{
    assert_bound_name("libc.so.6", "", "memcpy", "memcpy");
    assert_bound_name("libc.so.6", "", "strlen", "strlen");
    assert_bound_name("libc.so.6", "", "index", "strchr");
    assert_bound_name("libm.so.6", "", "sin", "sin");
    assert_bound_name("libc.so.6", NULL, "strlen", "__strlen_*");
}

TEST(every_variant_of_exp_is_named_exp)
{
    const char *path = LIBRARIES "libm.so.6";
    g_autoptr(Binary) binary = workshop_open(path, "");
    const char *id = binary_build_id(binary);
    g_auto(GStrv) lines = workshop_lines(
        "nm /usr/lib/debug/.build-id/%.2s/%s.debug | grep -E ' __(ieee754_)?exp_(sse2|avx|fma4?)$'", id,
        id + 2);

    for (char **line = lines; *line; line++)
        assert_string_equal(workshop_name_at(binary, g_ascii_strtoull(*line, NULL, 16)), "exp");
}

TEST(the_vdso_has_names)
{
    g_autoptr(Binary) binary = binary_open_vdso(NULL);
    void *code = dlsym(dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD), "__vdso_clock_gettime");

    assert_string_equal(binary_soname(binary), "linux-vdso.so.1");
    assert_string_equal(workshop_name_at(binary, (uintptr_t)code - getauxval(AT_SYSINFO_EHDR)),
                        "clock_gettime");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stripped_library_has_the_bounds_of_its_unwind_data_and_only_its_exported_names),
        cmocka_unit_test(a_cxx_library_has_the_bounds_of_its_symbols),
        cmocka_unit_test(assembly_without_unwind_data_is_split_where_its_flow_ends),
        cmocka_unit_test(bounds_survive_without_section_headers_and_without_a_search_table),
        cmocka_unit_test(the_public_alias_is_preferred),
        cmocka_unit_test(variants_without_a_name_take_that_of_their_indirect_function),
        cmocka_unit_test(every_variant_of_exp_is_named_exp),
        cmocka_unit_test(the_vdso_has_names),
    };

    return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
