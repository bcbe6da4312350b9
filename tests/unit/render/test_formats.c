/* Each format against output written out by hand, with the texts that break naive writers. */
#include "unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "render/render.h"

static const Column columns[] = {
    {"name", "Name", "Name", NULL, "", COLUMN_TEXT, 0, IN_TEXT | IN_MARKDOWN | IS_LABEL},
    {"extra", "Extra", "Extra", NULL, "", COLUMN_INTEGER, 0, 0},
    {"time_s", "Time {run}", "Time", "s", "", COLUMN_REAL, 2, IN_TEXT | IN_MARKDOWN},
    {"zero", "Zero", "Zero", NULL, "", COLUMN_REAL, 2, IN_TEXT | IN_MARKDOWN},
    {"found", "Found", "Found", NULL, "", COLUMN_BOOLEAN, 0, ONLY_DATA},
};

static Table *empty_table(void)
{
    Table *table = table_new("times", "Times", columns, G_N_ELEMENTS(columns));

    table->run_name = "run_0";
    return table;
}

static void add_row(Table *table, RowShape shape, const char *name, double seconds)
{
    table_add_row(table, shape);
    table_set_text(table, "name", name);
    table_set_real(table, "time_s", seconds);
    table_set_real(table, "zero", 0);
}

static Table *small_tree(void)
{
    Table *table = empty_table();

    table->branch = "▼";
    add_row(table, (RowShape){0}, "root", 0.1 + 0.2);
    table_set_integer(table, "extra", 7);
    table_set_boolean(table, "found", true);
    add_row(table, (RowShape){.depth = 1}, "leaf", NAN);
    add_row(table, (RowShape){.depth = 1, .minor = true}, "minor", 0.1);
    return table;
}

typedef enum { TEXT, MARKDOWN, CSV, JSON } Format;

static char *rendered(const Table *table, Format format, bool all, int width)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (format == TEXT)
        render_text(table, all, &(Terminal){.out = out, .width = width, .unicode = true});
    else if (format == MARKDOWN)
        render_markdown(table, all, out);
    else if (format == CSV)
        render_csv(table, out);
    else
        render_json(table, out);
    fclose(out);
    return text;
}

static void assert_tree_renders(Format format, bool all, const char *expected)
{
    g_autoptr(Table) table = small_tree();
    g_autofree char *text = rendered(table, format, all, 80);

    assert_string_equal(text, expected);
}

static void assert_name_renders(Format format, const char *name, const char *expected)
{
    g_autoptr(Table) table = empty_table();

    add_row(table, (RowShape){0}, name, 1);

    g_autofree char *text = rendered(table, format, false, 200);

    if (!strstr(text, expected))
        fail_msg("no %s in:\n%s", expected, text);
}

TEST(text_hides_zero_columns_and_minor_rows)
{
    assert_tree_renders(TEXT, false,
                        "Times\n\n"
                        "Name     Time\n"
                        "            s\n"
                        "▼ root   0.30\n"
                        " ○ leaf     –\n"
                        "… --all shows 1 more row\n");
}

TEST(markdown_keeps_zero_columns_and_puts_others_last)
{
    assert_tree_renders(MARKDOWN, true,
                        "## Times\n\n"
                        "| Name | Time run_0 | Zero | Extra |\n"
                        "|---|---|---|---|\n"
                        "| ▼root | 0.30 | 0.00 | 7 |\n"
                        "| ○leaf | – | 0.00 | – |\n"
                        "| ○minor | 0.10 | 0.00 | – |\n");
}

TEST(csv_and_json_hold_everything_unrounded)
{
    assert_tree_renders(CSV, false,
                        "name,extra,time_s,zero,found\r\n"
                        "root,7,0.30000000000000004,0,true\r\n"
                        "leaf,,,0,\r\n"
                        "minor,,0.1,0,\r\n");
    assert_name_renders(
        JSON, "f",
        "{\"format_version\": 1, \"table\": \"times\", \"rows\": [\n"
        "  {\"name\": \"f\", \"extra\": null, \"time_s\": 1, \"zero\": 0, \"found\": null}\n]}\n");
}

TEST(markdown_escapes_markup_and_nothing_else)
{
    assert_name_renders(MARKDOWN, "operator|(T*, U&)", "| operator\\|(T\\*, U&) |");
    assert_name_renders(MARKDOWN, "<script>&lt;`x`", "| &lt;script>&amp;lt;\\`x\\` |");
    assert_name_renders(MARKDOWN, "__kmp_wait__", "| \\_\\_kmp_wait\\_\\_ |");
    assert_name_renders(MARKDOWN, "[a](b) f [omp region]", "| [a]\\(b) f [omp region] |");
    assert_name_renders(MARKDOWN, "a\nb", "| a\\\\x0ab |");
}

TEST(csv_quotes_and_defuses_formulas)
{
    assert_name_renders(CSV, "f(a, \"b\")", "\n\"f(a, \"\"b\"\")\",");
    assert_name_renders(CSV, "=1+1", "\n'=1+1,");
    assert_name_renders(CSV, " @SUM(A1,A2)", "\n\"' @SUM(A1,A2)\",");
    assert_name_renders(CSV, "-x", "\n'-x,");
    assert_name_renders(CSV, "+x", "\n'+x,");
    assert_name_renders(CSV, "\t=x", "\n\\x09=x,");
}

TEST(control_characters_and_broken_utf8_never_get_out)
{
    static const char name[] = "a\033[2J\xc2\x9b\xff\xe2\x80\xae\xe2\x80\xac\"é";

    assert_name_renders(TEXT, name, "a\\x1b[2J\\u009b\\xff\\u202e\\u202c\"é");
    assert_name_renders(JSON, name, "\"a\\u001b[2J\\u009b\uFFFD\\u202e\\u202c\\\"é\"");
}

TEST(width_is_counted_in_cells)
{
    const Terminal terminal = {.unicode = true};
    g_autofree char *end_cut = terminal_cut(&terminal, "計算する", 6, false);
    g_autofree char *start_cut = terminal_cut(&terminal, "/usr/lib/x.so", 6, true);

    assert_int_equal(terminal_width("計算e\u0301"), 5);
    assert_string_equal(end_cut, "計算…");
    assert_string_equal(start_cut, "…/x.so");
}

TEST(text_fits_any_width_and_keeps_its_numbers)
{
    g_autoptr(Table) table = empty_table();

    add_row(table, (RowShape){0},
            "計算::very_long_name<std::vector<double, std::allocator<double> > >(int, int)", 1234.5);
    table_set_integer(table, "extra", 987654321);
    for (int round = 0; round < 200; round++) {
        const int width = 20 + round / 2;
        const bool all = round % 2;
        g_autofree char *text = rendered(table, TEXT, all, width);
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

        for (char **line = lines; *line; line++)
            if (terminal_width(*line) > width)
                fail_msg("wider than %d:\n%s", width, text);
        assert_non_null(strstr(text, "1234.50"));
        assert_int_equal(strstr(text, "987654321") != NULL, all);
    }
}

TEST(a_long_tree_folds_its_leaves_and_a_long_list_shows_its_top)
{
    g_autoptr(Table) tree = empty_table();
    g_autoptr(Table) list = empty_table();

    tree->branch = "▼";
    add_row(tree, (RowShape){0}, "run", 1);
    add_row(tree, (RowShape){.depth = 1}, "node", 1);
    for (int i = 0; i < 100; i++) {
        add_row(tree, (RowShape){.depth = i % 25 ? 3 : 2},
                table_keep(tree, i % 25 ? "thread %d" : "rank %d", i / 25), 1);
        add_row(list, (RowShape){0}, "function", 1);
    }

    g_autofree char *folded = rendered(tree, TEXT, false, 80);
    g_autofree char *top = rendered(list, TEXT, false, 80);

    assert_non_null(strstr(folded, "rank 3"));
    assert_null(strstr(folded, "thread"));
    assert_non_null(strstr(top, "--all shows 75 more rows"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_hides_zero_columns_and_minor_rows),
        cmocka_unit_test(markdown_keeps_zero_columns_and_puts_others_last),
        cmocka_unit_test(csv_and_json_hold_everything_unrounded),
        cmocka_unit_test(markdown_escapes_markup_and_nothing_else),
        cmocka_unit_test(csv_quotes_and_defuses_formulas),
        cmocka_unit_test(control_characters_and_broken_utf8_never_get_out),
        cmocka_unit_test(width_is_counted_in_cells),
        cmocka_unit_test(text_fits_any_width_and_keeps_its_numbers),
        cmocka_unit_test(a_long_tree_folds_its_leaves_and_a_long_list_shows_its_top),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
