#include "tables/focus/rows.h"

#include "model/run/names.h"

/* A listing that fits a window is shown whole. In a longer one, a hot line keeps its neighbours. */
enum { SHORT_LISTING = 40, NEIGHBOURS = 2, SHORTEST_FOLD = 6 };
static const double HOT_PCT = 1;

enum { TAB_STOP = 8 };

void focus_add_row(Table *table, const Focus *focus, const Heat *heat)
{
    table_add_row(table, (RowShape){0});
    table_set_text(table, "id", focus->id);
    if (!heat)
        return;
    table_set_real(table, "share_pct", percent_of(heat_ns(heat), heat_ns(&focus->total)));
    table_set_integer(table, "samples", heat->samples);
    table_set_integer(table, "callee_samples", heat->callee_samples);
    table_set_real(table, "time_s", to_seconds(heat->own_ns));
    table_set_real(table, "callee_time_s", to_seconds(heat->callee_ns));
}

void focus_add_remark(Table *table, const Focus *focus, const Heat *heat, const char *remark)
{
    focus_add_row(table, focus, heat);
    table_set_text(table, "listing", remark);
}

static bool is_near_heat(const Focus *focus, const Heat *heats, guint count, guint line)
{
    for (guint i = line - MIN(line, NEIGHBOURS); i < MIN(count, line + NEIGHBOURS + 1); i++)
        if (percent_of(heat_ns(&heats[i]), heat_ns(&focus->total)) >= HOT_PCT)
            return true;
    return false;
}

guint focus_fold(const Focus *focus, Audience audience, const Heat *heats, guint count, guint first,
                 Heat *sum)
{
    guint end = first;

    *sum = (Heat){0};
    if (audience != FOR_A_GLANCE || count <= SHORT_LISTING)
        return 0;
    for (; end < count && !is_near_heat(focus, heats, count, end); end++)
        heat_add(sum, &heats[end]);
    return end - first < SHORTEST_FOLD ? 0 : end - first;
}

void focus_set_site(Table *table, const Run *run, Id site)
{
    g_autofree char *place = site_place(run, site);

    if (!place)
        return;
    table_set_text(table, "file", site_path(run, site));
    table_set_integer(table, "line", run_site(run, site)->line);
    table_set_text(table, "place", place);
}

char *focus_expand_tabs(const char *text)
{
    GString *wide = g_string_new(NULL);
    int column = 0;

    for (; text && *text; text++) {
        if (*text == '\t') {
            g_string_append_printf(wide, "%*s", TAB_STOP - column % TAB_STOP, "");
            column = 0;
        } else {
            g_string_append_c(wide, *text);
            column += (*text & 0xc0) != 0x80;
        }
    }
    return g_strchomp(g_string_free(wide, false));
}

Table *focus_matches_table(const FlatProfile *flat, const GArray *hotspots)
{
    static const Column columns[] = {
        TEXT_COLUMN("name", "Name", "Name", SHOWN | IS_LABEL, "its readable name"),
        REAL_COLUMN("inclusive_pct", "Coverage (%)", "Share", "%", SHOWN, "its share of all CPU time"),
        REAL_COLUMN("with_callees_pct", "With Callees (%)", "+Callees", "%", SHOWN,
                    "the same with its callees"),
        TEXT_COLUMN("id", "ID", "ID", SHOWN | CUT_START, "what picks it alone"),
    };
    const RunModel *model = flat->model;
    Table *table = table_new("matches", "Matches", COLUMNS_OF(columns));

    for (guint i = 0; i < hotspots->len; i++) {
        const Hotspot *hotspot = &flat->hotspots[g_array_index(hotspots, Id, i)];
        g_autofree char *name = focus_hotspot_name(flat, hotspot),
                        *id = hotspot_id(flat->model->run, hotspot);

        table_add_row(table, (RowShape){0});
        table_set_text(table, "name", name);
        table_set_real(table, "inclusive_pct", percent_of(hotspot->cpu_ns, model->totals.cpu_ns));
        table_set_real(table, "with_callees_pct", percent_of(hotspot->with_callees_ns, model->totals.cpu_ns));
        table_set_text(table, "id", id);
    }
    return table;
}
