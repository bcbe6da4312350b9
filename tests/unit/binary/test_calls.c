/* Callees and PLT stubs, from every linker and way of linking, against the source and objdump. */
#include "unit.h"
#include "workshop.h"

static const char source[] = "#include <unistd.h>\n"
                             "void local(void) {}\n"
                             "static void variant(void) {}\n"
                             "static void *choose(void) { return variant; }\n"
                             "static void indirect(void) __attribute__((ifunc(\"choose\")));\n"
                             "void (*pointer)(void) = local;\n"
                             "void *taken(void) { return getppid; }\n"
                             "int main(void) { local(); getpid(); getppid(); indirect(); pointer(); }\n";

/* Every byte of main is asked about. Those that have a callee must end one of objdump's calls. */
static void check_callees(Binary *binary, const char *how)
{
    g_auto(GStrv) lines = workshop_lines("objdump -w --disassemble=main program | grep -A1 'call '");
    const BinaryFunction *caller = binary_function_at(binary, workshop_address("program", "main"));
    g_autoptr(GString) callees = g_string_new(NULL);

    for (uint64_t address = caller->address; address < caller->address + caller->size; address++) {
        const char *callee = binary_callee_at(binary, address);
        bool ends_call = false;

        for (char **line = lines; line[0] && line[1]; line++)
            ends_call |= strstr(line[0], "call ") && g_ascii_strtoull(line[1], NULL, 16) == address + 1;
        if (callee)
            g_string_append_printf(callees, "%s%s ", callee, ends_call ? "" : "?");
    }
    if (strcmp(callees->str, "local getpid getppid indirect ") != 0)
        fail_msg("%s: the callees are %s", how, callees->str);
}

static void check_linker(const char *linker)
{
    static const char *const ways[] = {
        "-fPIE -pie",
        "-fno-PIE -no-pie",
        "-fPIE -pie -Wl,-z,now",
        "-fPIE -pie -fcf-protection -Wl,-z,ibtplt",
        "-fPIC -shared",
        "-fPIC -shared -fno-plt",
        "-fPIC -pie -fno-plt -Wa,-mrelax-relocations=no",
        "-static",
    };

    workshop_write("program.c", source);
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        workshop_run("gcc -fuse-ld=%s %s program.c -o program 2>/dev/null", linker, ways[i]);

        g_autoptr(Binary) binary = workshop_open("program", "");
        check_callees(binary, ways[i]);
    }
}

TEST(linked_by_bfd)
{
    check_linker("bfd");
}

TEST(linked_by_lld)
{
    check_linker("lld");
}

TEST(linked_by_mold)
{
    check_linker("mold");
}

TEST(stubs_are_named_as_objdump_names_them)
{
    const char *path = LIBRARIES "libstdc++.so.6";
    g_autoptr(Binary) binary = workshop_open(path, "");
    g_auto(GStrv) lines =
        workshop_lines("objdump -d -j .plt -j .plt.got %s | sed -n 's/ <\\(.*@plt\\)>:$/ \\1/p'", path);

    for (char **line = lines, *name; *line; line++) {
        uint64_t address = g_ascii_strtoull(*line, &name, 16);

        assert_string_equal(workshop_name_at(binary, address), name + 1);
        assert_string_equal(workshop_name_at(binary, address + 7), name + 1);
    }
}

/* Real code has functions too long to decode from their start, and bytes that only look like calls. */
TEST(calls_into_a_real_plt_agree_with_objdump)
{
    const char *path = LIBRARIES "libgomp.so.1";
    g_autoptr(Binary) binary = workshop_open(path, "");
    g_auto(GStrv) lines =
        workshop_lines("objdump -d --no-show-raw-insn %s | sed -n 's/:.call .*<\\(.*\\)@plt>$/ \\1/p'", path);

    for (char **line = lines, *name; *line; line++) {
        uint64_t last_byte = g_ascii_strtoull(*line, &name, 16) + 4;
        const char *callee = binary_callee_at(binary, last_byte);

        assert_non_null(callee);
        assert_string_equal(callee, name + 1);
        assert_null(binary_callee_at(binary, last_byte - 1));
        assert_null(binary_callee_at(binary, last_byte + 1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(linked_by_bfd),
        cmocka_unit_test(linked_by_lld),
        cmocka_unit_test(linked_by_mold),
        cmocka_unit_test(stubs_are_named_as_objdump_names_them),
        cmocka_unit_test(calls_into_a_real_plt_agree_with_objdump),
    };

    return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
