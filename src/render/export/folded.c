/* Folded stacks, as flamegraph.pl reads them. The format has no escapes, so whatever would end a frame or a
 * line is spelled out. */
#include <inttypes.h>
#include <string.h>

#include "model/run/call_tree.h"
#include "render/export/export.h"
#include "render/terminal.h"

static char *folded_name(const char *raw)
{
    g_autofree char *clean = terminal_clean(raw, true);
    GString *name = g_string_new(clean);

    g_string_replace(name, ";", "\\x3b", 0);

    /* A line that ends in two numbers would be read as the difference of two profiles. */
    const char *space = strrchr(name->str, ' ');

    if (space && !space[1 + strspn(space + 1, "0123456789.")]) {
        const gssize position = space - name->str;

        g_string_insert(g_string_erase(name, position, 1), position, "\\x20");
    }
    return g_string_free(name, false);
}

void export_folded(const RunModel *model, FILE *out)
{
    g_autoptr(CallTree) tree = call_tree_new(model->flat);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(Id));

    for (Id frame = 0; frame < rows_in(tree->frames); frame++)
        g_ptr_array_add(names, folded_name(call_tree_frame(tree, frame)->name));
    for (Id node = 0; node < rows_in(tree->nodes); node++) {
        const int64_t self_ns = call_tree_node(tree, node)->self_ns;

        if (self_ns <= 0)
            continue;
        call_tree_path(tree, node, path);
        for (guint i = 0; i < path->len; i++) {
            fputs_unlocked(i ? ";" : "", out);
            fputs_unlocked(names->pdata[g_array_index(path, Id, i)], out);
        }
        fprintf(out, " %" PRId64 "\n", self_ns);
    }
}
