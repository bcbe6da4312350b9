/* Disassembly against objdump's, and the names in it against the source. */
#include "binary/private.h"
#include "binary/work.h"
#include "unit.h"
#include "workshop.h"

/* LINE is one of objdump's, which begins with the address. */
static char *disassemble_line(Binary *binary, const char *line)
{
    uint64_t address = g_ascii_strtoull(line, NULL, 16);
    Code code = image_code_between(binary->image, address, UINT64_MAX);

    return disassemble(binary, &(Block){code.address, code.address + code.size, code.bytes}, address);
}

static char *without_names(char *text)
{
    text[strcspn(text, "<#")] = 0;
    return g_strstrip(text);
}

/* Left out are padding, and what objdump writes with implicit operands or redundant prefixes. Its
 * versions do not agree on a shift by one. */
static void check_against_objdump(const char *path)
{
    g_autoptr(Binary) binary = workshop_open(path, NULL);
    g_auto(GStrv) lines = workshop_lines(
        "objdump -dw --no-show-raw-insn -j .text %s | grep -P '^ +[0-9a-f]+:\\t' |"
        "grep -vP 'nop|xchg "
        "+%%ax,%%ax|data16|addr32|rex|%%st\\b(?!\\()|%%[de]s:|\\tf(st[cs]w|stenv|clex)|blendv' |"
        "grep -vP '\\t(s[ah]|r[oc])[lr][bwlq]? +(\\$1,|[^$,]*$|[^$,]*\\()'",
        path);
    int wrong = 0;

    for (char **line = lines; *line; line++) {
        g_autofree char *text = disassemble_line(binary, *line);

        if (strcmp(without_names(text), without_names(strchr(*line, '\t'))) != 0 && wrong++ < 20)
            print_error("%s  is not  %s\n", *line, text);
    }
    assert_int_equal(wrong, 0);
}

TEST(real_libraries_read_as_in_objdump)
{
    check_against_objdump(LIBRARIES "libm.so.6");
    check_against_objdump(LIBRARIES "libmvec.so.1");
}

TEST(targets_are_named)
{
    workshop_write("program.cpp", "#include <stdio.h>\n"
                                  "namespace grid { static double cells[9]; double step(int); }\n"
                                  "static int local(int n) { return n; }\n"
                                  "extern \"C\" void work(int n) {\n"
                                  "    while (local(n--)) grid::cells[2] = grid::step(n);\n"
                                  "    fflush(stdout);\n"
                                  "}\n");
    workshop_run("g++ -shared -fPIC program.cpp -o program");

    g_autoptr(Binary) binary = workshop_open("program", NULL);
    g_auto(GStrv) lines = workshop_lines("objdump -w --disassemble=work program | grep -P '^ +[0-9a-f]+:'");
    g_autoptr(GString) names = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        g_autofree char *text = disassemble_line(binary, *line);

        if (strchr(text, '<'))
            g_string_append(names, strchr(text, '<'));
    }
    assert_string_equal(names->str,
                        "<grid::step(int)@plt><grid::cells+0x10><local(int)><stdout@got><fflush@plt>");
}

TEST(bytes_that_are_no_instruction)
{
    g_autoptr(Binary) binary = workshop_open(LIBRARIES "libm.so.6", NULL);
    g_autofree char *text = disassemble(binary, &(Block){0, 1, (const uint8_t *)"\x06"}, 0);

    assert_string_equal(text, "(bad)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_libraries_read_as_in_objdump),
        cmocka_unit_test(targets_are_named),
        cmocka_unit_test(bytes_that_are_no_instruction),
    };

    return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
