/* Masks the secrets in a profile's texts, before it is shown or stored.
 *
 * A recording masks commands itself, but may be of an earlier release; compile options and source lines first
 * appear in the analysis. Paths, symbols and settings stay as they are, since files are found by them. To
 * mask twice does no harm. */
#include <string.h>

#include "format/secrets.h"
#include "profile/build.h"
#include "profile/run.h"

/* Returns whether *TEXT held a secret. */
static bool mask_field(Facts *facts, const char **text, SecretsSyntax syntax)
{
    if (!*text)
        return false;

    g_autofree char *masked = g_strdup(*text);

    secrets_mask_text(masked, syntax);
    if (g_str_equal(masked, *text))
        return false;
    *text = facts_keep(facts, masked);
    return true;
}

void facts_mask_secrets(Facts *facts)
{
    mask_field(facts, &facts->name, SECRETS_IN_PROSE);
    mask_field(facts, &facts->command, SECRETS_IN_COMMAND);
    for (guint i = 0; i < facts->warnings->len; i++)
        mask_field(facts, &g_array_index(facts->warnings, Warning, i).message, SECRETS_IN_PROSE);
}

/* Adds to HIDDEN the stretch of TEXT from its first secret to its last. */
static void note_hidden(GString *hidden, const char *text, const char *masked)
{
    size_t start = 0, end = strlen(text);

    while (text[start] && text[start] == masked[start])
        start++;
    for (size_t rest = strlen(masked); rest > start && text[end - 1] == masked[rest - 1]; rest--)
        end--;
    g_string_append_len(hidden, text + start, (gssize)(end - start));
    g_string_append_c(hidden, '\n');
}

/* A constant may go on over several lines, so the COUNT LINES, which follow each other, are masked as one. */
static void mask_stretch(Facts *facts, SourceLine *lines, Id count, GString *hidden)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (Id i = 0; i < count; i++) {
        g_string_append_c(text, '\n');
        g_string_append(text, lines[i].text);
    }
    secrets_mask_text(text->str, SECRETS_IN_SOURCE);

    char *rest = text->str + 1;

    for (Id i = 0; i < count; i++) {
        const char *masked = strsep(&rest, "\n");

        if (g_str_equal(masked, lines[i].text))
            continue;
        note_hidden(hidden, lines[i].text, masked);
        lines[i].text = facts_keep(facts, masked);
    }
}

static void mask_source(Run *run, GString *hidden)
{
    for (Id first = 0, count; first < rows_in(run->source_lines); first += count) {
        SourceLine *lines = run_source_line(run, first);

        for (count = 1; first + count < rows_in(run->source_lines); count++)
            if (lines[count].file != lines->file || lines[count].line - count != lines->line)
                break;
        mask_stretch(&run->facts, lines, count, hidden);
    }
}

/* Whether the immediate operand, which has these hexadecimal DIGITS, is a piece of HIDDEN. */
static bool spells_secret(const char *digits, size_t size, const char *hidden)
{
    enum { FEWEST_BYTES = 3 };
    const uint64_t little_endian[] = {GUINT64_TO_LE(g_ascii_strtoull(digits, NULL, 16)), 0};
    const char *bytes = (const char *)little_endian;
    g_autofree char *number = g_strndup(digits, size);

    return (strlen(bytes) >= FEWEST_BYTES && strstr(hidden, bytes)) ||
           (size >= 2 * FEWEST_BYTES && strcasestr(hidden, number));
}

/* A compiler copies a short string by instructions that hold its bytes. */
static void mask_immediates(Run *run, const char *hidden)
{
    for (Id id = 0; id < rows_in(run->code_lines); id++) {
        CodeLine *line = run_code_line(run, id);
        const char *sign = strstr(line->text, "$0x"), *digits = sign ? sign + strlen("$0x") : "";
        const size_t size = strspn(digits, "0123456789abcdefABCDEF");

        if (!size || !spells_secret(digits, size, hidden))
            continue;

        g_autofree char *masked =
            g_strdup_printf("%.*s$***%s", (int)(sign - line->text), line->text, digits + size);

        line->text = facts_keep(&run->facts, masked);
    }
}

void run_mask_secrets(Facts *facts)
{
    Run *run = (Run *)facts;
    g_autoptr(GString) hidden = g_string_new(NULL);

    facts_mask_secrets(facts);
    for (Id id = 0; id < rows_in(run->processes); id++)
        mask_field(facts, &run_process(run, id)->command, SECRETS_IN_COMMAND);
    for (Id id = 0; id < rows_in(run->regions); id++)
        mask_field(facts, &run_region(run, id)->name, SECRETS_IN_PROSE);
    for (Id id = 0; id < rows_in(run->compilations); id++) {
        const char **options = &run_compilation(run, id)->options, *plain = *options;

        if (mask_field(facts, options, SECRETS_IN_COMMAND))
            note_hidden(hidden, plain, *options);
    }
    mask_source(run, hidden);
    if (hidden->len)
        mask_immediates(run, hidden->str);
}

void build_mask_secrets(Facts *facts)
{
    const Build *build = (Build *)facts;

    facts_mask_secrets(facts);
    for (Id id = 0; id < rows_in(build->jobs); id++)
        mask_field(facts, &build_job(build, id)->command, SECRETS_IN_COMMAND);
}
