/* A descriptor has headers like [components.lib."math-libs/rocFFT/stage"]. The CMakeLists.txt beside it says
 * whose it is. Most, but not all, are also named after their artifact. */
#include "model/builds/artifact_directories.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"

/* A topology may have been copied to the top of a home directory. */
enum { DEEPEST = 4, MOST_FOLDERS = 5000, LARGEST_FILE = 1 << 20 };

typedef struct {
    char *artifact, *text;
} Descriptor;

static void descriptor_clear(void *pointer)
{
    Descriptor *descriptor = pointer;

    g_free(descriptor->artifact);
    g_free(descriptor->text);
}

static char *read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat file;
    char *text = NULL;

    if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size <= LARGEST_FILE)
        g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static char *first_group(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return regex && text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static char *artifact_of(const char *folder, const char *file)
{
    g_autofree char *lists = read_text(folder, "CMakeLists.txt");
    g_autofree char *escaped = g_regex_escape_string(file, -1);
    g_autofree char *call = g_strdup_printf(
        "therock_provide_artifact\\(\\s*([\\w.+-]+)\\s[^)]*?DESCRIPTOR\\s+(\\S*[\"/])?%s\\b", escaped);

    return first_group(call, lists)
               ?: first_group("^artifact[-_](.+)\\.toml$", file) ?: g_path_get_basename(folder);
}

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool is_visible(const char *name)
{
    return *name != '.';
}

/* Submodules and build trees are large, and hold no descriptor. */
static void search_folder(const char *folder, GArray *descriptors, GPtrArray *folders)
{
    g_autoptr(GPtrArray) names = files_list(folder, is_visible);

    for (guint i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *path = g_build_filename(folder, name, NULL);
        char *text = g_pattern_match_simple("artifact*.toml", name) ? read_text(folder, name) : NULL;
        struct stat file;

        if (text)
            g_array_append_vals(descriptors, &(Descriptor){artifact_of(folder, name), text}, 1);
        else if (folders->len < MOST_FOLDERS && lstat(path, &file) == 0 && S_ISDIR(file.st_mode) &&
                 !holds(path, ".git") && !holds(path, "CMakeCache.txt"))
            g_ptr_array_add(folders, g_steal_pointer(&path));
    }
}

/* A sub-project has the folders build and stage side by side. */
static void visit_headers(const GArray *descriptors, const char *component, ArtifactVisitor *visit,
                          void *context)
{
    g_autofree char *pattern =
        g_strdup_printf("^(?:\\xef\\xbb\\xbf)?[ \\t]*\\[\\s*components\\s*\\.\\s*%s\\s*\\.\\s*[\"']"
                        "([\\w.+/ -]+?)/(stage(/[^\"']*)?|build/?)[\"']",
                        component);
    g_autoptr(GRegex) header = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);

    for (guint i = 0; i < descriptors->len; i++) {
        const Descriptor *descriptor = &g_array_index(descriptors, Descriptor, i);
        g_autoptr(GMatchInfo) match = NULL;

        for (g_regex_match(header, descriptor->text, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL)) {
            g_autofree char *directory = g_match_info_fetch(match, 1);

            visit(descriptor->artifact, directory, context);
        }
    }
}

void artifact_directories_visit(const char *top, ArtifactVisitor *visit, void *context)
{
    g_autoptr(GArray) descriptors = g_array_new(false, false, sizeof(Descriptor));
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    guint next = 0;

    g_array_set_clear_func(descriptors, descriptor_clear);
    g_ptr_array_add(folders, g_strdup(top));
    for (int depth = 0; depth <= DEEPEST; depth++)
        for (const guint end = folders->len; next < end; next++)
            search_folder(folders->pdata[next], descriptors, folders);
    visit_headers(descriptors, "lib", visit, context);
    visit_headers(descriptors, "\\w+", visit, context);
}
