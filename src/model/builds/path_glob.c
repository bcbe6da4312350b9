#include "model/builds/path_glob.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

struct PathGlob {
    char *pattern;
    char *literal; /* what every match holds. Looking for it first spares nearly all calls of fnmatch */
    int flags;
    bool is_absolute;
    PathGlob *shallow; /* the same with no directory in place of a double star, or NULL */
};

static char *longest_literal(const char *pattern)
{
    const char *end = pattern + strcspn(pattern, "[\\"), *best = pattern;
    size_t best_length = 0;

    for (const char *at = pattern; at < end; at++) {
        const size_t length = strcspn(at, "*?[\\");

        if (length > best_length) {
            best = at;
            best_length = length;
        }
        at += length;
    }
    return g_strndup(best, best_length);
}

/* Leaves out the closing slashes and stars, which FNM_LEADING_DIR makes needless. */
static char *without_tail(const char *text)
{
    size_t length = strlen(text);

    for (size_t at = length; at > 0 && strchr("/*", text[at - 1]); at--)
        if (text[at - 1] == '/') {
            length = at - 1;
            if (text[at] == '*')
                break;
        }
    return g_strndup(text, length);
}

PathGlob *path_glob_new(const char *text)
{
    PathGlob *glob = g_new0(PathGlob, 1);

    glob->flags = FNM_LEADING_DIR | (strchr(text, '/') ? 0 : FNM_PATHNAME);
    glob->is_absolute = *text == '/';
    while (g_str_has_prefix(text, "./") || g_str_has_prefix(text, "**/"))
        text = strchr(text, '/') + 1;
    glob->pattern = without_tail(text);
    glob->literal = longest_literal(glob->pattern);
    if (strstr(text, "/**/")) {
        g_autoptr(GString) shallow = g_string_new(text);

        while (g_string_replace(shallow, "/**/", "/", 0) > 0)
            continue;
        glob->shallow = path_glob_new(shallow->str);
    }
    return glob;
}

void path_glob_free(PathGlob *glob)
{
    if (!glob)
        return;
    path_glob_free(glob->shallow);
    g_free(glob->pattern);
    g_free(glob->literal);
    g_free(glob);
}

static bool matches_from_a_boundary(const PathGlob *glob, const char *path)
{
    while (fnmatch(glob->pattern, path, glob->flags) != 0) {
        path = strchr(path, '/');
        if (!path || glob->is_absolute)
            return false;
        path++;
    }
    return true;
}

bool path_glob_matches(const PathGlob *glob, const char *path)
{
    return (strstr(path, glob->literal) && matches_from_a_boundary(glob, path)) ||
           (glob->shallow && path_glob_matches(glob->shallow, path));
}
