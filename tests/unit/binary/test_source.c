/* Lines, inline chains and names, from each form that DWARF comes in. */
#include "symbolizer.h"
#include "unit.h"
#include "workshop.h"

static int write_sources(void **state)
{
    if (workshop_enter(state) != 0)
        return -1;
    workshop_run("mkdir include");
    workshop_write("include/math.h", "static inline double square(double x) { return x * x; }\n"
                                     "static inline double norm(const double *v, int n)\n"
                                     "{\n"
                                     "    double sum = 0;\n"
                                     "    for (int i = 0; i < n; i++)\n"
                                     "        sum += square(v[i]);\n"
                                     "    return sum;\n"
                                     "}\n"
                                     "struct grid { double *cells, *next; long rows, columns, halo; };\n");
    workshop_write("solve.c", "#include \"include/math.h\"\n"
                              "double solve(struct grid *g) { return norm(g->cells, g->rows); }\n");
    workshop_write("main.c", "#include \"./include/../include/math.h\"\n"
                             "double solve(struct grid *);\n"
                             "struct grid grid;\n"
                             "int main(int n, char **v) { return solve((void *)v) + norm(grid.next, n); }\n");
    return 0;
}

/* The chains of all addresses in a file, as lines such as "square math.h:1 < norm math.h:6". */
static char *chains_of(const char *path, char **problem)
{
    g_autoptr(Binary) binary = workshop_open(path, "");
    g_autoptr(Sources) sources = sources_new(binary);
    GString *text = g_string_new("\n");

    for (uint64_t address = 0; address < 0x4000; address++)
        for (const SourceSite *site = sources_site_at(sources, address); site; site = site->inlined_at) {
            g_autofree char *name = g_path_get_basename(site->file ?: "?");

            g_string_append_printf(text, "%s %s:%d%s", site->function ?: "?", name, site->line,
                                   site->inlined_at ? " < " : "\n");
        }
    *problem = g_strdup(sources_problem(sources) ? sources_problem(sources)->message : "no problem");
    return g_string_free(text, FALSE);
}

static void assert_holds(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("expected \"%s\" in: %s", part, text);
}

static void assert_reads(const char *path, const char *chain, const char *expected_problem)
{
    g_autofree char *problem = NULL;
    g_autofree char *chains = chains_of(path, &problem);

    assert_holds(problem, expected_problem);
    assert_holds(chains, chain);
}

#define SOLVE_CHAIN "\nsquare math.h:1 < norm math.h:6 < solve solve.c:2"

/* Of this program, and so of the hotloop beside it. */
#ifdef __OPTIMIZE__
#define IS_OPTIMISED true
#else
#define IS_OPTIMISED false
#endif

TEST(real_binaries_agree_with_llvm_symbolizer)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *hotloop = g_build_filename(folder, "../../hotloop", NULL);
    const char *paths[] = {LIBRARIES "libm.so.6", hotloop};

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(Binary) binary = workshop_open(paths[i], NULL);
        Agreement agreement = symbolizer_compare(binary, paths[i], 10000);

        print_message(
            "%s: of 10000 addresses (%d with lines, %d inlined), places agree at %d, names too at %d\n",
            paths[i], agreement.with_lines, agreement.inlined, agreement.same_places, agreement.same_names);
        assert_int_equal(agreement.same_names, 10000);
        assert_true(agreement.with_lines > 5000);
        assert_true(agreement.inlined > 500 || (paths[i] == hotloop && !IS_OPTIMISED));
    }
}

TEST(objects_of_two_compilers_and_dwarf_versions_are_linked)
{
    for (int version = 4; version <= 5; version++) {
        workshop_run("clang -O2 -gdwarf-%d -c solve.c; gcc -O2 -gdwarf-%d main.c solve.o -o mixed", version,
                     9 - version);
        symbolizer_assert_same("mixed", "", "mixed");
        assert_reads("mixed", SOLVE_CHAIN "\n", "no problem");
    }
}

TEST(every_form_of_dwarf_reads_like_the_plain_one)
{
    static const char *const forms[][2] = {
        {"gcc", "-gdwarf-2"},       {"gcc", "-gdwarf64"},
        {"gcc", "-gz=zlib"},        {"gcc", "-gz=zlib-gnu"},
        {"gcc", "-gsplit-dwarf"},   {"gcc", "-gsplit-dwarf -gdwarf-4 -gz"},
        {"clang", "-gsplit-dwarf"}, {"clang", "-gsplit-dwarf -gdwarf-4"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        print_message("%s %s\n", forms[i][0], forms[i][1]);
        workshop_run("cc='%s -O2 -g'; $cc main.c solve.c -o plain; $cc %s -c main.c solve.c; $cc %s main.o "
                     "solve.o -o other",
                     forms[i][0], forms[i][1], forms[i][1]);
        symbolizer_assert_same("other", "", "plain");
    }
}

TEST(link_time_optimisation_inlines_across_units)
{
    workshop_run("gcc -O2 -g -flto main.c solve.c -o gcc-lto; clang "
                 "-O2 -g -flto -fuse-ld=lld main.c solve.c -o clang-lto");
    assert_reads("gcc-lto", SOLVE_CHAIN " < main main.c:4\n", "no problem");
    assert_reads("clang-lto", "norm math.h:6 < solve solve.c:2 < main main.c:4\n", "no problem");
}

TEST(a_dropped_function_lends_no_lines_to_the_code_at_its_addresses)
{
    workshop_run("(echo 'volatile int v; void unused(void) {'; yes 'v++;' | head -1000; echo '}') >unused.c;"
                 "gcc -O2 -g -ffunction-sections -Wl,--gc-sections -include unused.c main.c -c -o both.o;"
                 "gcc -O2 -g -Wl,--gc-sections both.o solve.c -o collected");

    g_autofree char *problem = NULL;
    g_autofree char *chains = chains_of("collected", &problem);
    assert_holds(chains, "< main main.c:4\n");
    assert_null(strstr(chains, "unused"));
}

TEST(a_debug_link_without_a_build_id_leads_to_a_given_directory)
{
    workshop_run("gcc -O2 -g -Wl,--build-id=none main.c solve.c -o plain; mkdir kept;"
                 "objcopy --only-keep-debug --compress-debug-sections plain kept/linked.debug;"
                 "objcopy --strip-all --add-gnu-debuglink=kept/linked.debug plain linked");
    symbolizer_assert_same("linked", "kept", "plain");

    workshop_run("gcc -g main.c solve.c -o linked.debug");
    assert_reads("linked", "\n", "linked.debug: it is of another build");
    workshop_run("truncate -s -100 linked.debug");
    assert_reads("linked", "\n", "linked.debug: it is truncated");
}

TEST(what_dwz_has_moved_is_found_or_named)
{
    workshop_run("gcc -O2 -g main.c solve.c -o plain; cp plain one; cp plain two; dwz -m common.dwz one two");
    symbolizer_assert_same("one", "", "plain");
    workshop_run("mkdir moved; objcopy --compress-debug-sections common.dwz moved/common.dwz; rm common.dwz");
    symbolizer_assert_same("one", "moved", "plain");
    assert_reads("one", "\n", "common.dwz, which is missing");
}

TEST(without_its_dwo_file_a_unit_keeps_its_lines)
{
    workshop_run("gcc -O2 -g -gsplit-dwarf -c solve.c; gcc -O2 main.c solve.o -o split; rm solve.dwo");
    assert_reads("split", "\n? math.h:6\n", "/solve.dwo, which is missing");
}

TEST(damage_is_named)
{
    static const char *const harms[] = {
        "head -c 40 part",
        "tr '\\0-\\377' '\\377' <part",
    };
    static const char *const sections[] = {"info", "abbrev", "line"};

    workshop_run("gcc -O2 -g main.c solve.c -o plain");
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        for (size_t k = 0; k < G_N_ELEMENTS(harms); k++) {
            workshop_run("s=.debug_%s; objcopy --dump-section $s=part plain; %s >bad;"
                         "objcopy --update-section $s=bad plain harmed",
                         sections[i], harms[k]);
            assert_reads("harmed", "\n", "is damaged");
        }
}

TEST(cxx_names_are_qualified)
{
    workshop_write("names.cpp", "namespace mesh {\n"
                                "volatile int v;\n"
                                "template <class T> struct Cell { void touch(T x) { v = x; } };\n"
                                "namespace { void hidden() { Cell<int>().touch(3); } }\n"
                                "}\n"
                                "int main() { [] { mesh::hidden(); }(); }\n");
    workshop_run("g++ -O2 -g names.cpp -o names");
    assert_reads(
        "names",
        "\nmesh::Cell<int>::touch(int) names.cpp:3 < mesh::(anonymous namespace)::hidden names.cpp:4 < "
        "main::{lambda}::operator() names.cpp:6 < main names.cpp:6\n",
        "no problem");
}

TEST(templates_that_two_units_instantiate_agree_with_llvm_symbolizer)
{
    workshop_write("sort.cpp", "#include <algorithm>\n"
                               "void NAME(int *v, int n) { std::sort(v, v + n); }\n");
    workshop_run(
        "g++ -O2 -g -fPIC -DNAME=a -c sort.cpp -o a.o; clang++ -O2 -g -fPIC -DNAME=b -c sort.cpp -o b.o;"
        "gcc -shared a.o b.o -o sorts");
    symbolizer_assert_same("sorts", "", "sorts");
}

TEST(fortran_names_have_their_module_and_host)
{
    workshop_write("names.f90", "module mesh\n integer, volatile :: v\ncontains\n"
                                " subroutine relax\n  call sweep\n contains\n"
                                "  subroutine sweep\n   v = 3\n  end subroutine\n"
                                " end subroutine\nend module\n");
    workshop_run("gfortran -O2 -g -shared -fPIC names.f90 -o names");
    assert_reads("names", "\nmesh::relax::sweep names.f90:8 < mesh::relax names.f90:5\n", "no problem");
}

static void assert_function(const char *symbol, const char *file, int line, const char *producer)
{
    g_autoptr(Binary) binary = workshop_open("program", "");
    g_autoptr(Sources) sources = sources_new(binary);
    SourceFunction function = sources_function_at(sources, workshop_address("program", symbol));
    g_autofree char *path = file ? g_canonicalize_filename(file, NULL) : NULL;

    assert_string_equal(function.file ?: "", path ?: "");
    assert_int_equal(function.line, line);
    assert_holds(function.producer, producer);
}

TEST(a_function_has_its_place_and_its_options)
{
    workshop_run("gcc -O2 -g -funroll-loops -flto main.c solve.c -o program");
    assert_function("main", "main.c", 4, "-O2 -funroll-loops");
    workshop_run("clang -O2 -g -grecord-command-line main.c solve.c -o program");
    assert_function("solve", "solve.c", 2, "-O2");
    workshop_run("gcc -O3 -frecord-gcc-switches main.c solve.c -o program");
    assert_function("solve", NULL, 0, "-O3");

    workshop_write("team.c", "volatile int v;\nint main(void)\n{\n#pragma omp parallel\n    v++;\n}\n");
    workshop_run("gcc -O2 -g -fopenmp team.c -o program");
    assert_function("main._omp_fn.0", "team.c", 4, "-fopenmp");
}

TEST(the_checksum_of_a_source_is_that_of_md5sum)
{
    g_auto(GStrv) sum =
        workshop_lines("clang -O2 -gdwarf-5 main.c solve.c -o program; md5sum solve.c | cut -c-32");
    g_autoptr(Binary) binary = workshop_open("program", "");
    g_autoptr(Sources) sources = sources_new(binary);
    SourceFunction function = sources_function_at(sources, workshop_address("program", "solve"));

    assert_string_equal(sources_checksum(sources, function.file) ?: "", sum[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_binaries_agree_with_llvm_symbolizer),
        cmocka_unit_test(objects_of_two_compilers_and_dwarf_versions_are_linked),
        cmocka_unit_test(every_form_of_dwarf_reads_like_the_plain_one),
        cmocka_unit_test(link_time_optimisation_inlines_across_units),
        cmocka_unit_test(a_dropped_function_lends_no_lines_to_the_code_at_its_addresses),
        cmocka_unit_test(a_debug_link_without_a_build_id_leads_to_a_given_directory),
        cmocka_unit_test(what_dwz_has_moved_is_found_or_named),
        cmocka_unit_test(without_its_dwo_file_a_unit_keeps_its_lines),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(cxx_names_are_qualified),
        cmocka_unit_test(templates_that_two_units_instantiate_agree_with_llvm_symbolizer),
        cmocka_unit_test(fortran_names_have_their_module_and_host),
        cmocka_unit_test(a_function_has_its_place_and_its_options),
        cmocka_unit_test(the_checksum_of_a_source_is_that_of_md5sum),
    };

    return cmocka_run_group_tests(tests, write_sources, workshop_leave);
}
