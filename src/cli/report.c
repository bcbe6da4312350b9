/* hotloop report: the first screen of an experiment, or its tables in any format. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/suggest.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/results.h"
#include "render/render.h"
#include "views/run_tables.h"

typedef enum { FORMAT_TEXT, FORMAT_MARKDOWN, FORMAT_CSV, FORMAT_JSON } Format;

static const char *const format_names[] = {"text", "md", "csv", "json", NULL};

typedef struct {
    const char *directory;
    const RunTable *table; /* or NULL */
    Format format;
} Request;

static struct {
    char *table, *format, *output;
    gboolean all;
    ViewOptions rules;
} options;

static const GOptionEntry entries[] = {
    {"table", 't', 0, G_OPTION_ARG_FILENAME, &options.table, "show this table", "NAME"},
    {"format", 'f', 0, G_OPTION_ARG_FILENAME, &options.format,
     "text, md, csv or json (default: by FILE, or text)", "FORMAT"},
    {"all", 'a', 0, G_OPTION_ARG_NONE, &options.all, "in text and md, leave nothing out"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options.output, "write to FILE, not to standard output",
     "FILE"},
    VIEW_OPTION_ENTRIES(options.rules),
    {NULL},
};

static void print_details(void)
{
    const Terminal terminal = console_terminal(stdout);

    puts("Tables:");
    for (const RunTable *table = RUN_TABLES; table->name; table++)
        terminal_paragraph(&terminal, NULL, table->help, printf("  %-18s", table->name));
    fputs("\n"
          "Without --table, text shows the first screen again; md, or text with --all,\n"
          "shows every table.\n"
          "\n"
          "Examples:\n"
          "  hotloop report lmp.hotloop --table mpi\n"
          "  hotloop report lmp.hotloop --table loops -o loops.csv\n"
          "  hotloop report lmp.hotloop --format md\n",
          stdout);
}

static bool find_format(const char *name, Format *format)
{
    if (!g_ascii_strcasecmp(name, "markdown"))
        name = format_names[FORMAT_MARKDOWN];
    for (Format i = 0; format_names[i]; i++) {
        if (!g_ascii_strcasecmp(name, format_names[i])) {
            *format = i;
            return true;
        }
    }
    return false;
}

static bool choose_format(Request *request, GError **error)
{
    const char *extension = options.output ? strrchr(options.output, '.') : NULL;

    if (options.format)
        return find_format(options.format, &request->format) ||
               fail_unknown(error, "format", options.format, format_names);
    if (extension)
        find_format(extension + 1, &request->format);
    return true;
}

static bool is_for_people(Format format)
{
    return format == FORMAT_TEXT || format == FORMAT_MARKDOWN;
}

static bool choose_table(Request *request, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (const RunTable *table = RUN_TABLES; table->name; table++) {
        if (options.table && !g_ascii_strcasecmp(options.table, table->name))
            request->table = table;
        g_ptr_array_add(names, (char *)table->name);
    }
    g_ptr_array_add(names, NULL);
    if (options.table)
        return request->table ||
               fail_unknown(error, "table", options.table, (const char *const *)names->pdata);

    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);

    return is_for_people(request->format) ||
           fail(error, "%s holds one table: choose it with --table\nthe tables are %s",
                format_names[request->format], list);
}

static bool read_request(char **operands, Request *request, GError **error)
{
    if (!operands[0])
        return fail(error, "no experiment to report\nname the directory that `hotloop run` made");
    if (operands[1])
        return fail(error, "one experiment at a time: '%s' follows '%s'\na table's name goes after --table",
                    operands[1], operands[0]);
    request->directory = operands[0];
    return choose_format(request, error) && choose_table(request, error) &&
           results_check_rules(&options.rules, error);
}

static void write_table(const RunTable *kind, const RunView *view, Format format, const Terminal *terminal)
{
    g_autoptr(Table) table = run_table_make(kind, view, is_for_people(format));

    switch (format) {
    case FORMAT_TEXT:
        render_text(table, options.all, terminal);
        break;
    case FORMAT_MARKDOWN:
        render_markdown(table, options.all, terminal->out);
        break;
    case FORMAT_CSV:
        render_csv(table, terminal->out);
        break;
    case FORMAT_JSON:
        render_json(table, terminal->out);
        break;
    }
}

static void write_report(const Request *request, const RunView *view, FILE *out)
{
    const Terminal terminal = console_terminal(out);

    if (request->table) {
        write_table(request->table, view, request->format, &terminal);
    } else if (request->format == FORMAT_TEXT && !options.all) {
        results_show_screen(view, request->directory, &terminal);
    } else {
        for (const RunTable *table = RUN_TABLES; table->name; table++) {
            if (table != RUN_TABLES)
                fputc('\n', out);
            write_table(table, view, request->format, &terminal);
        }
    }
}

/* The file is opened last, so that a failure leaves an earlier report in it alone. */
static bool report(const Request *request, GError **error)
{
    g_autoptr(Run) run = results_load(request->directory, error);

    if (!run)
        return false;

    g_autoptr(RunView) view = run_view_new(run, &options.rules);
    const bool to_file = options.output && !g_str_equal(options.output, "-");
    const char *place = to_file ? options.output : "standard output";
    FILE *out = to_file ? fopen(options.output, "we") : stdout;

    if (!out)
        return fail_errno(error, "cannot write the report to %s", place);
    write_report(request, view, out);

    const bool failed = ferror(out);

    return (fclose(out) == 0 && !failed) || fail_errno(error, "cannot write the report to %s", place);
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
