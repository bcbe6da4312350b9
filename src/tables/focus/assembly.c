/* The table `assembly`: the instructions of a loop or function, with the samples on each. */
#include <inttypes.h>

#include "model/run/names.h"
#include "tables/focus/rows.h"

/* In bytes: more than any instruction takes. */
enum { SMALLEST_GAP = 16 };

static const Column COLUMNS[] = {
    HEAT_COLUMNS,
    TEXT_COLUMN("address", "Address", "Address", LISTED | IS_LABEL, "in the module's file"),
    TEXT_COLUMN("instruction", "Instruction", "Instruction", ONLY_DATA, "its disassembly"),
    TEXT_COLUMN("listing", "Instruction", "Instruction", LISTED | IS_LABEL | NOT_IN_DATA,
                "the same, with a bar for each loop around it"),
    TEXT_COLUMN("loop_id", "Loop", "Loop", ONLY_DATA, "the id of the innermost loop around it"),
    INTEGER_COLUMN("depth", "Depth", "Depth", ONLY_DATA, "the number of loops around it"),
    TEXT_COLUMN("file", "File", "File", ONLY_DATA, "its source file; for inlined code, the callee's"),
    INTEGER_COLUMN("line", "Line", "Line", ONLY_DATA, "its line in that file"),
    TEXT_COLUMN("place", "Source", "Source", LISTED | CUT_START | NOT_IN_DATA,
                "the file and line, for people"),
};

GArray *focus_find_code(const Focus *focus)
{
    const Run *run = focus->model->run;
    GArray *code = g_array_new(false, false, sizeof(CodeLine));

    /* Local copies stay in registers, and the page asks this for every function. */
    const CodeLine *lines = (const CodeLine *)run->code_lines->data;
    const Id count = rows_in(run->code_lines), function = focus->function;

    for (Id id = 0; id < count; id++)
        if (lines[id].function == function && focus_holds(focus, function, lines[id].loop))
            g_array_append_vals(code, &lines[id], 1);
    return code;
}

/* The last that starts at or before ADDRESS: a call on a stack is known by its last byte. */
static guint instruction_at(const GArray *code, int64_t address)
{
    guint low = 0, high = code->len;

    while (high - low > 1) {
        const guint middle = low + (high - low) / 2;

        if (g_array_index(code, CodeLine, middle).address <= address)
            low = middle;
        else
            high = middle;
    }
    return low;
}

Heat *focus_sum_instructions(const Focus *focus, const GArray *code)
{
    const Run *run = focus->model->run;
    Heat *heats = g_new0(Heat, code->len);

    for (Id id = 0; id < rows_in(run->locations); id++)
        if (run_location(run, id)->function == focus->function)
            heat_add(&heats[instruction_at(code, run_location(run, id)->address)], &focus->locations[id]);
    return heats;
}

/* TEXT behind a bar for each loop of the focus from LOOP outwards. */
static const char *behind_bars(Table *table, const Focus *focus, Id loop, const char *text)
{
    g_autoptr(GString) bars = g_string_new(NULL);

    for (; loop != NONE && focus->has_loop[loop]; loop = run_loop(focus->model->run, loop)->parent)
        g_string_append(bars, "│ ");
    return table_keep(table, "%s%s", bars->str, text);
}

static int depth_of(const Run *run, Id loop)
{
    int depth = 0;

    for (; loop != NONE; loop = run_loop(run, loop)->parent)
        depth++;
    return depth;
}

static void add_instruction(Table *table, const Focus *focus, const CodeLine *line, const Heat *heat)
{
    const Run *run = focus->model->run;

    focus_add_row(table, focus, heat);
    table_set_text(table, "address", table_keep(table, "0x%" PRIx64, (uint64_t)line->address));
    table_set_text(table, "instruction", line->text);
    table_set_text(table, "listing", behind_bars(table, focus, line->loop, line->text));
    table_take_text(table, "loop_id", line->loop == NONE ? NULL : loop_id(run, line->loop));
    table_set_integer(table, "depth", depth_of(run, line->loop));
    focus_set_site(table, run, line->site);
}

/* The innermost loop around all of COUNT LINES. A loop's id is greater than that of any around it. */
static Id common_loop(const Run *run, const CodeLine *lines, guint count)
{
    Id common = lines->loop;

    for (guint i = 1; i < count; i++) {
        for (Id other = lines[i].loop; other != common;) {
            Id *inner = other > common ? &other : &common;

            *inner = run_loop(run, *inner)->parent;
        }
    }
    return common;
}

/* Names LOOP, and those around it, unless they are NAMED already. */
static void add_titles(Table *table, const Focus *focus, Id loop, bool *named)
{
    const Run *run = focus->model->run;

    while (loop != NONE && focus->has_loop[loop] && !named[loop]) {
        Id outer = loop, parent;

        while ((parent = run_loop(run, outer)->parent) != NONE && focus->has_loop[parent] && !named[parent])
            outer = parent;

        g_autofree char *name = binary_loop_name(focus->model, outer);

        named[outer] = true;
        focus_add_remark(table, focus, NULL,
                         behind_bars(table, focus, parent, table_keep(table, "┌ %s", name)));
    }
}

bool code_has_gap(const CodeLine *lines, guint count)
{
    for (guint i = 1; i < count; i++)
        if (lines[i].address - lines[i - 1].address > SMALLEST_GAP)
            return true;
    return false;
}

static const char *describe_fold(Table *table, const Focus *focus, const CodeLine *lines, guint count)
{
    return table_keep(table, "… %u instructions%s", count,
                      focus->loop == NONE && code_has_gap(lines, count) ? " or more" : "");
}

static void add_rows(Table *table, const Focus *focus, Audience audience)
{
    const Run *run = focus->model->run;
    g_autoptr(GArray) code = focus_find_code(focus);

    if (!code->len) {
        table->note = NO_DISASSEMBLY;
        return;
    }

    g_autofree Heat *heats = focus_sum_instructions(focus, code);
    g_autofree bool *named = g_new0(bool, run->loops->len);

    if (audience != FOR_PROGRAMS && focus->total.samples)
        table->note = "A sample usually lands on the instruction after the one that took the time.";
    for (guint i = 0; i < code->len;) {
        const CodeLine *line = &g_array_index(code, CodeLine, i);
        Heat sum;
        const guint folded = focus_fold(focus, audience, heats, code->len, i, &sum);
        const Id loop = common_loop(run, line, MAX(folded, 1));

        if (audience != FOR_PROGRAMS && !folded && i > 0 && code_has_gap(line - 1, 2))
            focus_add_remark(table, focus, NULL,
                             behind_bars(table, focus, common_loop(run, line - 1, 2), "…"));
        if (audience != FOR_PROGRAMS)
            add_titles(table, focus, loop, named);
        if (folded)
            focus_add_remark(table, focus, &sum,
                             behind_bars(table, focus, loop, describe_fold(table, focus, line, folded)));
        else
            add_instruction(table, focus, line, &heats[i]);
        i += MAX(folded, 1);
    }
}

const TableType ASSEMBLY_TABLE = {
    .name = "assembly",
    .heading = "Assembly",
    .columns = COLUMNS_OF(COLUMNS),
    .help = "its instructions, with the samples on each",
    .is_listing = true,
    .of_focus = add_rows,
};

const TableType BINARY_ASSEMBLY_TABLE = {
    .name = "assembly",
    .heading = "Assembly",
    .columns = COLUMNS_OF(COLUMNS),
    .help = "its instructions, with a bar for each loop",
    .is_listing = true,
    .of_focus = add_rows,
};
