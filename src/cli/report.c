/* hotloop report: the first screen of an experiment, or its tables in any format. */
#include <stdlib.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/output.h"
#include "cli/report_focus.h"
#include "cli/results.h"
#include "views/run_tables.h"

typedef struct {
    const char *directory;
    const RunTable *table; /* or NULL */
} Request;

static struct {
    char *table;
    FocusRequest focus;
    Output output;
    ViewOptions rules;
    SearchPaths paths;
} options;

static const GOptionEntry entries[] = {
    {"table", 't', 0, G_OPTION_ARG_FILENAME, &options.table, "show this table", "NAME"},
    {"loop", 'l', 0, G_OPTION_ARG_FILENAME, &options.focus.loop,
     "show this loop: a number, an id or FILE:LINE", "ID"},
    {"function", 0, 0, G_OPTION_ARG_FILENAME, &options.focus.function, "show the function that matches",
     "GLOB"},
    OUTPUT_OPTION_ENTRIES(options.output),
    VIEW_OPTION_ENTRIES(options.rules),
    SEARCH_OPTION_ENTRIES(options.paths),
    {NULL},
};

static void print_details(void)
{
    const Terminal terminal = console_terminal(stdout);

    puts("Tables:");
    for (const RunTable *table = RUN_TABLES; table->name; table++)
        terminal_paragraph(&terminal, NULL, table->help, printf("  %-18s", table->name));
    puts("\nTables of a --loop or --function:");
    for (const FocusTable *const *table = FOCUS_TABLES; *table; table++)
        terminal_paragraph(&terminal, NULL, (*table)->help, printf("  %-18s", (*table)->name));
    fputs("\n"
          "Without --table, text shows the first screen again; md, or text with --all,\n"
          "shows every table.\n"
          "\n"
          "Examples:\n"
          "  hotloop report lmp.hotloop --table mpi\n"
          "  hotloop report lmp.hotloop --table loops -o loops.csv\n"
          "  hotloop report lmp.hotloop --loop 12\n"
          "  hotloop report lmp.hotloop --function '*PairLJCut*' --table source\n"
          "  hotloop report lmp.hotloop --format md\n",
          stdout);
}

static bool has_focus(void)
{
    return options.focus.loop || options.focus.function;
}

static bool choose_table(Request *request, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    int index;

    if (has_focus())
        return report_focus_check(&options.focus, options.table, &options.output, error);
    if (report_focus_has_table(options.table))
        return fail(error, "the table '%s' is of one loop or function\nchoose that with --loop or --function",
                    options.table);
    for (const RunTable *table = RUN_TABLES; table->name; table++)
        g_ptr_array_add(names, (char *)table->name);
    g_ptr_array_add(names, NULL);
    if (!output_choose_table(&options.output, options.table, (const char *const *)names->pdata, &index,
                             error))
        return false;
    request->table = index < 0 ? NULL : &RUN_TABLES[index];
    return true;
}

static bool read_request(char **operands, Request *request, GError **error)
{
    if (!operands[0])
        return fail(error, "no experiment to report\nname the directory that `hotloop run` made");
    if (operands[1])
        return fail(error, "one experiment at a time: '%s' follows '%s'\na table's name goes after --table",
                    operands[1], operands[0]);
    request->directory = operands[0];
    return output_choose_format(&options.output, error) && choose_table(request, error) &&
           results_check_rules(&options.rules, error) && search_paths_resolve(&options.paths, error);
}

static void write_table(const RunTable *kind, const RunView *view, Output *output)
{
    g_autoptr(Table) table = run_table_make(kind, view, output_is_for_people(output));

    output_table(output, table);
}

static void write_report(const Request *request, const RunView *view, Output *output)
{
    if (request->table)
        write_table(request->table, view, output);
    else if (output->format == FORMAT_TEXT && !output->all)
        results_show_screen(view, request->directory, &output->terminal);
    else
        for (const RunTable *table = RUN_TABLES; table->name; table++)
            write_table(table, view, output);
}

static bool report(const Request *request, GError **error)
{
    g_autoptr(Run) run = results_load(request->directory, &options.paths, error);

    if (!run)
        return false;

    g_autoptr(RunView) view = run_view_new(run, &options.rules);

    if (has_focus())
        return report_focus(&options.focus, view, &options.output, error);
    if (!output_open(&options.output, error))
        return false;
    write_report(request, view, &options.output);
    return output_close(&options.output, error);
}

static int report_main(char **operands)
{
    g_autoptr(GError) error = NULL;
    Request request = {0};

    if (!read_request(operands, &request, &error))
        return command_misused(&REPORT_COMMAND, error);
    if (report(&request, &error))
        return EXIT_SUCCESS;
    console_complain("%s", error->message);
    return EXIT_FAILURE;
}

const Command REPORT_COMMAND = {
    .name = "report",
    .usage = "DIR [OPTION]...",
    .summary = "Show the tables of an experiment",
    .options = entries,
    .print_details = print_details,
    .usage_status = EXIT_USAGE,
    .main = report_main,
};
