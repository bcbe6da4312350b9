/* The names of OpenMP regions: from real compilers' code, and from the symbols of those that cannot be had.
 */
#include "binary/openmp/outlined.h"
#include "unit.h"
#include "workshop.h"

static const char source[] = "volatile int sink;\n"
                             "static void other(void) { sink--; }\n"
                             "void (*volatile kept)(void);\n"
                             "void relax(int n) {\n"
                             "    kept = other;\n"
                             "    for (int step = 0; step < n; step++) {\n"
                             "#pragma omp parallel\n" /* 7 */
                             "        sink += n;\n"
                             "#pragma omp parallel\n" /* 9 */
                             "        {\n"
                             "#pragma omp task\n" /* 11 */
                             "            sink *= n;\n"
                             "        }\n"
                             "    }\n"
                             "}\n"
                             "void last(void) {\n"
                             "#pragma omp parallel\n" /* 17 */
                             "    sink++;\n"
                             "}\n"
                             "int main(void) {}\n";

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The sorted names of all that is outlined in "program", a line each. */
static char *list_outlined(void)
{
    g_autoptr(Binary) binary = workshop_open("program", "");
    g_autoptr(Sources) sources = sources_new(binary);
    g_autoptr(Outlines) outlines = outlines_new(binary, sources, "program");
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));) {
        Outlined outlined = outlines_describe(outlines, function);

        if (outlined.kind != OUTLINED_NOT)
            g_ptr_array_add(names, (void *)outlined.name);
    }
    g_ptr_array_sort(names, by_text);
    g_ptr_array_add(names, NULL);
    return g_strjoinv("\n", (char **)names->pdata);
}

static void check(const char *command, const char *pattern)
{
    workshop_write("a.c", source);
    workshop_run("%s -o program", command);

    g_autofree char *names = list_outlined();
    if (!g_pattern_match_simple(pattern, names))
        fail_msg("%s gives\n%s", command, names);
}

static void test_regions_have_their_parent_and_line(void **state)
{
    static const char names[] = "last [omp region, a.c:17]\nrelax [omp region, a.c:7]\n"
                                "relax [omp region, a.c:9]\nrelax [omp task, a.c:11]";

    (void)state;
    check("gcc -g -O0 -fopenmp a.c", names);
    check("gcc -g -O2 -fopenmp a.c", names);
    check("clang -g -O2 -fopenmp a.c", names);
    check("clang -g -O2 -fopenmp -fno-pie -no-pie a.c", names);
    check("clang -g -O0 -fopenmp a.c",
          "last [omp region entry, a.c:17]\nlast [omp region, a.c:17]\n"
          "relax [omp region entry, a.c:7]\nrelax [omp region entry, a.c:9]\n"
          "relax [omp region, a.c:7]\nrelax [omp region, a.c:9]\nrelax [omp task, a.c:11]");
}

static void test_cxx_and_fortran_parents_are_readable(void **state)
{
    static const char names[] = "last() [omp region, a.c:17]\nrelax(int) [omp region, a.c:7]\n"
                                "relax(int) [omp region, a.c:9]\nrelax(int) [omp task, a.c:11]";

    (void)state;
    check("g++ -g -O2 -fopenmp -xc++ a.c", names);
    check("clang++ -g -O2 -fopenmp -xc++ a.c", names);
    workshop_write("a.f90", "module heat\ncontains\nsubroutine step(x)\nreal x(100)\n"
                            "!$omp parallel do\ndo i = 1, 100\nx(i) = i\nend do\nend\nend\n");
    check("gfortran -g -O2 -fopenmp -shared -fPIC a.f90", "heat::step [omp region, a.f90:5]");
}

static void test_stripped_regions_are_found_by_their_opener(void **state)
{
    static const char names[] = "last [omp region, 0x????]\nrelax [omp region, 0x????]\n"
                                "relax [omp region, 0x????]\nrelax [omp task, 0x????]";

    (void)state;
    check("gcc -s -O0 -fopenmp -rdynamic a.c", names);
    check("gcc -s -O2 -fopenmp -rdynamic -fno-plt a.c", names);
    check("clang -s -O2 -fopenmp -rdynamic a.c", names);
    check("gcc -s -O2 -fopenmp -fno-pie -no-pie a.c",
          "program+0x?????? [omp region, 0x??????]\nprogram+0x?????? [omp region, 0x??????]\n"
          "program+0x?????? [omp task, 0x??????]\nprogram+0x?????? [omp region, 0x??????]");
}

static void test_other_compilers_symbols(void **state)
{
    static const char *const cases[][2] = {
        {"f.omp_outlined.3", "f [omp region, 0x*]"},
        {"_Z1fi.omp_outlined.omp_outlined", "f(int) [omp region, 0x*]"},
        {".omp_task_entry..4", "program [omp task, 0x*]"},
        {"_QMheatPstep..omp_par.2", "heat::step [omp region, 0x*]"},
        {"L_f_1_62__par_region0_2.27", "f_1 [omp region, line 62]"},
        {"f.DIR.OMP.PARALLEL.LOOP.3", "f [omp region, 0x*]"},
        {"f.DIR.OMP.TASK.5", "f [omp task, 0x*]"},
        {"__nv_f_F1L110_1", "f [omp region, line 110]"},
        {"f__cray$mt$p0001", "f [omp region, 0x*]"},
        {"__mod.sub_MOD_priv._omp_fn.0", "mod.sub::priv [omp region, 0x*]"},
        {"inner.0._omp_fn.1", "inner.0 [omp region, 0x*]"},
        {"inner.0", ""},
        {"__nv_sqrt", ""},
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf(".type %s, @function\n%s: ret\n", cases[i][0], cases[i][0]);

        workshop_write("a.s", text);
        check("gcc -shared -nostdlib a.s", cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_regions_have_their_parent_and_line),
        cmocka_unit_test(test_cxx_and_fortran_parents_are_readable),
        cmocka_unit_test(test_stripped_regions_are_found_by_their_opener),
        cmocka_unit_test(test_other_compilers_symbols),
    };

    return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
