/* Makes the page of some experiments, and puts it where it belongs. */
#include "cli/report_page.h"

#include <stdlib.h>

#include "base/error.h"
#include "cli/console.h"
#include "render/render.h"

static Page *page_of(const Results *results)
{
    return results->kind->page(results->model);
}

static guint count_named(const GPtrArray *results, const char *name)
{
    guint count = 0;

    for (guint i = 0; i < results->len; i++)
        count += !g_strcmp0(((const Results *)results->pdata[i])->profile->name, name);
    return count;
}

/* Experiments that share a name go by their directories. */
static GPtrArray *pages_of(const GPtrArray *results)
{
    GPtrArray *pages = g_ptr_array_new_with_free_func((GDestroyNotify)page_free);

    for (guint i = 0; i < results->len; i++) {
        const Results *each = results->pdata[i];
        Page *page = page_of(each);

        if (count_named(results, each->profile->name) > 1) {
            g_free(page->name);
            page->name = g_strdup(each->directory);
        }
        g_ptr_array_add(pages, page);
    }
    return pages;
}

static bool store(const Results *results, const GPtrArray *pages, GError **error)
{
    g_autofree char *path = results_page_path(results);
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);

    if (!memory)
        return fail_errno(error, "cannot write %s", path);
    render_html(pages, memory);
    if (fclose(memory))
        return fail_errno(error, "cannot write %s", path);
    return g_file_set_contents_full(path, text, (gssize)size,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666,
                                    &cause) ||
           fail(error, "cannot write %s: %s\n`hotloop report DIR -o FILE.html` writes the page elsewhere",
                path, cause->message);
}

bool report_page_store(const Results *results, GError **error)
{
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func((GDestroyNotify)page_free);

    g_ptr_array_add(pages, page_of(results));
    return store(results, pages, error);
}

static bool store_and_tell(const Results *results, GError **error)
{
    g_autofree char *path = results_page_path(results);

    if (!report_page_store(results, error))
        return false;
    console_complain("wrote %s; open it in a browser", path);
    return true;
}

bool report_page(const GPtrArray *results, Output *output, GError **error)
{
    if (output_is_terminal(output))
        return store_and_tell(results->pdata[0], error);

    g_autoptr(GPtrArray) pages = pages_of(results);

    /* First, as the reader of a pipe may leave early. A directory that is read-only is no reason to fail. */
    if (results->len == 1 && !output->path)
        store(results->pdata[0], pages, NULL);
    if (!output_open(output, error))
        return false;
    render_html(pages, output->terminal.out);
    return output_close(output, error);
}
