/* Opening: debug files, and files that are foreign, truncated or damaged. */
#include <unistd.h>

#include "unit.h"
#include "workshop.h"

static void build(const char *flags)
{
    workshop_write("program.c", "int puts(const char *);\n"
                                "static int hidden(void) { return puts(\"\"); }\n"
                                "int main(void) { return hidden(); }\n");
    workshop_run("gcc -g %s program.c -o full;"
                 "objcopy --only-keep-debug --compress-debug-sections full program.debug",
                 flags);
}

static void assert_debug_file_used(const char *debug_dirs, bool used)
{
    g_autoptr(Binary) binary = workshop_open("program", debug_dirs);

    assert_int_equal(binary_has_symbols(binary), used);
    assert_int_equal(binary_has_debug_info(binary), used);
    assert_string_equal(workshop_name_at(binary, workshop_address("full", "hidden")),
                        used ? "hidden" : "(none)");
}

TEST(a_debug_file_is_found_by_build_id_unless_it_is_of_another_build)
{
    build("-Wl,--build-id=0xabcdef01");
    workshop_run("strip full -o program; mkdir -p root/.build-id/ab;"
                 "mv program.debug root/.build-id/ab/cdef01.debug");
    assert_debug_file_used("absent:root", true);
    assert_debug_file_used("", false);

    build("-Wl,--build-id=0xabcdef02");
    workshop_run("mv program.debug root/.build-id/ab/cdef01.debug");
    assert_debug_file_used("root", false);

    g_autoptr(Binary) binary = workshop_open("program", "");
    assert_string_equal(binary_build_id(binary), "abcdef01");
    assert_null(binary_soname(binary));
}

TEST(a_debug_link_without_a_build_id_is_followed_if_its_checksum_matches)
{
    build("-Wl,--build-id=none");
    workshop_run("objcopy --strip-all --add-gnu-debuglink=program.debug full program");
    assert_debug_file_used("", true);
    workshop_run("mkdir .debug; mv program.debug .debug");
    assert_debug_file_used("", true);
    workshop_run("mkdir -p \"root$(pwd -P)\"; mv .debug/program.debug \"root$(pwd -P)\"");
    assert_debug_file_used("root", true);

    build("-gdwarf-3 -Wl,--build-id=none");
    assert_debug_file_used("", false);
}

TEST(symbols_are_not_debug_info)
{
    build("-g0");

    g_autoptr(Binary) binary = workshop_open("full", "");
    assert_true(binary_has_symbols(binary));
    assert_false(binary_has_debug_info(binary));
}

TEST(a_file_that_cannot_be_read_is_refused_with_the_cause)
{
    static const char *const cases[][2] = {
        {"true", "No such file"},
        {"mkdir bad", "not a regular file"},
        {"mkfifo bad", "not a regular file"},
        {"touch bad", "not an ELF file"},
        {"cp program.c bad", "not an ELF file"},
        {"gcc -c program.c -o bad", "neither an executable nor a shared library"},
        {"echo | as --32 -o bad", "neither an executable nor a shared library"},
        {"head -c 40 full >bad", "truncated"},
        {"head -c 100 full >bad", "truncated"},
        {"head -c 1000 full >bad", "truncated"},
    };

    build("");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        workshop_run("rm -rf bad; %s", cases[i][0]);
        assert_null(binary_open("bad", &error));
        if (!g_str_has_prefix(error->message, "cannot read bad: ") || !strstr(error->message, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], error->message);
    }
}

static void question(Binary *binary, uint64_t around)
{
    binary_soname(binary);
    binary_has_debug_info(binary);
    for (uint64_t address = around - 400; address < around + 100; address += 7) {
        if (binary_function_at(binary, address))
            assert_string_not_equal(workshop_name_at(binary, address), "");
        binary_callee_at(binary, address);
    }
}

TEST(a_damaged_file_is_refused_or_gives_functions_that_hold_their_addresses)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree char *original = NULL;
    size_t size;
    unsigned opened = 0;

    build("-g0 -Wl,-z,noseparate-code,-z,norelro"); /* no pages of padding */
    assert_true(g_file_get_contents("full", &original, &size, NULL));

    uint64_t address = workshop_address("full", "main");
    for (int round = 0; round < 1500; round++) {
        g_autofree char *bytes = g_memdup2(original, size);
        g_autoptr(GError) error = NULL;

        for (int i = 0; i < 40; i++)
            bytes[g_rand_int_range(random, 0, (int)size)] = (char)(i % 2 ? g_rand_int(random) : 0xff);
        unlink("damaged");
        g_file_set_contents_full("damaged", bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0644, NULL);

        g_autoptr(Binary) binary = binary_open("damaged", &error);
        assert_true(!binary != !error);
        if (binary) {
            question(binary, address);
            opened++;
        }
    }
    assert_in_range(opened, 500, 1499);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_debug_file_is_found_by_build_id_unless_it_is_of_another_build),
        cmocka_unit_test(a_debug_link_without_a_build_id_is_followed_if_its_checksum_matches),
        cmocka_unit_test(symbols_are_not_debug_info),
        cmocka_unit_test(a_file_that_cannot_be_read_is_refused_with_the_cause),
        cmocka_unit_test(a_damaged_file_is_refused_or_gives_functions_that_hold_their_addresses),
    };

    return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
