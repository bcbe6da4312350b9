/* Both forms are lines of `key = value`, so one scanner reads them. Of a topology only the headers matter,
 * but its values are followed far enough to tell a header from a line inside a string or an array. */
#include "model/builds/component_rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"

#define BLANKS " \t"
#define BUILT_IN "built-in" /* [built-in."ARTIFACT"."DIRECTORY"], which we add to the text of a topology */

/* ---- TheRock's artifacts ----
 *
 * Where TheRock builds its artifacts. BUILD_TOPOLOGY.toml only names them: `fft` is built in
 * math-libs/rocFFT, and it is a descriptor, artifact-fft.toml, that says so.
 *
 * A descriptor has headers like [components.lib."math-libs/rocFFT/stage"]. The CMakeLists.txt beside it says
 * whose it is. Most, but not all, are also named after their artifact. */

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

/* DIRECTORY is relative to the top of the build tree. It goes into the text too, so that later reports need
 * no checkout. */
static void add_directory(ComponentRules *rules, GString *text, const char *artifact, const char *directory)
{
    g_autofree char *key = g_ascii_strdown(directory, -1);

    if (g_hash_table_contains(rules->directories, key) || strpbrk(artifact, "\"\\\n"))
        return;
    for (guint i = 0; i < rules->list->len; i++) {
        if (g_str_equal(component_rule(rules, i)->component, artifact)) {
            g_string_append_printf(text, "\n[" BUILT_IN ".\"%s\".\"%s\"]", artifact, directory);
            g_hash_table_insert(rules->directories, g_steal_pointer(&key), g_strdup(artifact));
            return;
        }
    }
}

/* A sub-project has the folders build and stage side by side. */
static void add_headers(const GArray *descriptors, const char *component, ComponentRules *rules)
{
    g_autofree char *pattern =
        g_strdup_printf("^(?:\\xef\\xbb\\xbf)?[ \\t]*\\[\\s*components\\s*\\.\\s*%s\\s*\\.\\s*[\"']"
                        "([\\w.+/ -]+?)/(stage(/[^\"']*)?|build/?)[\"']",
                        component);
    g_autoptr(GRegex) header = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    GString *text = g_string_new(rules->text);

    for (guint i = 0; i < descriptors->len; i++) {
        const Descriptor *descriptor = &g_array_index(descriptors, Descriptor, i);
        g_autoptr(GMatchInfo) match = NULL;

        for (g_regex_match(header, descriptor->text, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL)) {
            g_autofree char *directory = g_match_info_fetch(match, 1);

            add_directory(rules, text, descriptor->artifact, directory);
        }
    }
    g_free(rules->text);
    rules->text = g_string_free(text, false);
}

/* Adds what the descriptors in the checkout around the file TOPOLOGY say. The sub-projects whose libraries an
 * artifact holds come before those of which it takes only other parts. */
static void add_directories(ComponentRules *rules, const char *topology)
{
    g_autofree char *path = realpath(topology, NULL);
    g_autoptr(GArray) descriptors = g_array_new(false, false, sizeof(Descriptor));
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    guint next = 0;

    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    g_array_set_clear_func(descriptors, descriptor_clear);
    g_ptr_array_add(folders, g_path_get_dirname(path));
    for (int depth = 0; depth <= DEEPEST; depth++)
        for (const guint end = folders->len; next < end; next++)
            search_folder(folders->pdata[next], descriptors, folders);
    add_headers(descriptors, "lib", rules);
    add_headers(descriptors, "\\w+", rules);
}

/* ---- Rules ---- */

enum { NO_BREAK_SPACE = 0xa0, BYTE_ORDER_MARK = 0xfeff };

typedef struct {
    ComponentRules *rules;
    const char *name;
    const char *at;
    const char *counted; /* the place whose line is LINE */
    int line;
    GError **error;
} Scanner;

/* Scanning */

static int current_line(Scanner *scanner)
{
    for (; scanner->counted < scanner->at; scanner->counted++)
        scanner->line += *scanner->counted == '\n';
    return scanner->line;
}

static bool refuse(Scanner *scanner, const char *cause)
{
    return fail(
        scanner->error, "cannot read the components in %s: line %d: %s\n%s", scanner->name,
        current_line(scanner), cause,
        scanner->rules->is_topology
            ? "a file with [headers] is read as a BUILD_TOPOLOGY.toml, which declares [artifacts.NAME]"
            : "write one component a line, as in: solver = src/solver/*, *.f90");
}

static bool take(Scanner *scanner, char wanted)
{
    scanner->at += strspn(scanner->at, BLANKS);
    if (*scanner->at != wanted)
        return false;
    scanner->at++;
    return true;
}

/* Passes blanks and a comment, but not the end of the line. */
static bool at_line_end(Scanner *scanner)
{
    if (take(scanner, '#'))
        scanner->at += strcspn(scanner->at, "\n");
    return !*scanner->at || *scanner->at == '\n';
}

/* Passes empty lines and comments. Returns whether anything follows. */
static bool find_content(Scanner *scanner)
{
    while (at_line_end(scanner) && *scanner->at)
        scanner->at++;
    return *scanner->at;
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* Passes a TOML string, of one line or of several. */
static bool skip_string(Scanner *scanner)
{
    const char *open = scanner->at, quote[] = {*open, '\0'};
    const size_t marks = strspn(open, quote) >= 3 ? 3 : 1;

    for (const char *at = open + marks; *at && (marks == 3 || *at != '\n'); at++) {
        if (*at == '\\' && *open == '"' && at[1]) {
            at++;
        } else if (!strncmp(at, open, marks)) {
            scanner->at = at + (marks == 3 ? strspn(at, quote) : 1);
            return true;
        }
    }
    return refuse(scanner, "a quotation mark is never closed");
}

/* A quoted word, or a bare one that ends at one of STOPS or at a comment. NULL on an error. */
static char *take_word(Scanner *scanner, const char *stops)
{
    const char *start = scanner->at += strspn(scanner->at, BLANKS), *end = start;

    if (is_quote(*start))
        return skip_string(scanner) ? g_strndup(start + 1, scanner->at - start - 2) : NULL;
    while (*end && *end != '\n' && !strchr(stops, *end) &&
           !(*end == '#' && (end == start || strchr(BLANKS, end[-1]))))
        end++;
    scanner->at = end;
    return g_strchomp(g_strndup(start, end - start));
}

static bool add_rule(Scanner *scanner, const char *component, const char *text)
{
    ComponentRules *rules = scanner->rules;

    if (!*component)
        return refuse(scanner, "the component has no name");
    if (rules->list->len == RULES_MOST)
        return fail(scanner->error,
                    "cannot read the components in %s: line %d: more than %d rules\n"
                    "name directories rather than their files",
                    scanner->name, current_line(scanner), RULES_MOST);

    const ComponentRule rule = {g_strdup(component), g_strdup(text),
                                text && !rules->is_topology ? path_glob_new(text) : NULL,
                                current_line(scanner)};

    g_array_append_val(rules->list, rule);
    return true;
}

/* Lines of globs */

/* Tells `name = ["a", "b"]`, which those used to TOML write, from a glob that starts with a class. */
static bool take_list_opening(Scanner *scanner)
{
    Scanner ahead = *scanner;

    if (!take(&ahead, '[') || !find_content(&ahead) || !(is_quote(*ahead.at) || *ahead.at == ']'))
        return false;
    scanner->at = ahead.at;
    return true;
}

static bool read_globs(Scanner *scanner, const char *component)
{
    const bool is_list = take_list_opening(scanner);

    do {
        if (is_list)
            find_content(scanner);

        g_autofree char *glob = take_word(scanner, is_list ? ",]" : ",");

        if (!glob || (*glob && !add_rule(scanner, component, glob)))
            return false;
    } while (take(scanner, ','));
    if (is_list && !(find_content(scanner) && take(scanner, ']')))
        return refuse(scanner, "expected ',' or ']' after the glob");
    return at_line_end(scanner) || refuse(scanner, "expected ',' after the glob");
}

static bool read_glob_line(Scanner *scanner)
{
    const guint before = scanner->rules->list->len;
    g_autofree char *component = take_word(scanner, "=");

    if (!component)
        return false;
    if (!take(scanner, '='))
        return refuse(scanner, "expected '=' after the component's name");
    return read_globs(scanner, component) &&
           (scanner->rules->list->len > before || add_rule(scanner, component, NULL));
}

/* A topology */

static bool read_header(Scanner *scanner)
{
    const bool is_double = take(scanner, '[');
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);

    do {
        char *key = take_word(scanner, ".]");

        if (!key)
            return false;
        g_ptr_array_add(keys, key);
    } while (take(scanner, '.'));
    if (!take(scanner, ']') || (is_double && !take(scanner, ']')))
        return refuse(scanner, "expected ']' at the end of the header");
    if (!at_line_end(scanner))
        return refuse(scanner, "expected nothing after the header");
    if (keys->len == 3 && g_str_equal(keys->pdata[0], BUILT_IN))
        g_hash_table_insert(scanner->rules->directories, g_ascii_strdown(keys->pdata[2], -1),
                            g_strdup(keys->pdata[1]));
    return keys->len < 2 || g_ascii_strcasecmp(keys->pdata[0], "artifacts") != 0 ||
           add_rule(scanner, keys->pdata[1], keys->pdata[1]);
}

static bool skip_value(Scanner *scanner)
{
    const char *start = scanner->at;
    int depth = 0;

    while (depth > 0 ? find_content(scanner) : !at_line_end(scanner)) {
        if (!is_quote(*scanner->at)) {
            depth +=
                (*scanner->at == '[' || *scanner->at == '{') - (*scanner->at == ']' || *scanner->at == '}');
            scanner->at++;
        } else if (!skip_string(scanner)) {
            return false;
        }
    }
    if (depth == 0)
        return true;
    scanner->at = start;
    return refuse(scanner, "the brackets of this value do not pair up");
}

static bool read_topology_line(Scanner *scanner)
{
    if (take(scanner, '['))
        return read_header(scanner);
    do {
        g_autofree char *key = take_word(scanner, ".=");

        if (!key)
            return false;
    } while (take(scanner, '.'));
    return take(scanner, '=') ? skip_value(scanner) : refuse(scanner, "expected a [header] or key = value");
}

/* The file */

static bool has_header(const char *text)
{
    for (Scanner scanner = {.at = text}; find_content(&scanner); scanner.at += strcspn(scanner.at, "\n"))
        if (*scanner.at == '[')
            return true;
    return false;
}

/* BYTES begin with a byte order mark. Not g_convert, whose converters the archive does not carry. */
static char *from_utf16(const char *bytes, size_t *size)
{
    const size_t count = *size / 2;
    g_autofree gunichar2 *units = g_memdup2(bytes, *size);
    const bool is_swapped = units[0] != BYTE_ORDER_MARK;
    glong read = 0, written = 0;

    for (size_t i = 0; is_swapped && i < count; i++)
        units[i] = GUINT16_SWAP_LE_BE(units[i]);

    g_autofree char *text = g_utf16_to_utf8(units, (glong)count, &read, &written, NULL);

    if ((size_t)read * 2 != *size)
        return NULL;
    *size = (size_t)written;
    return g_steal_pointer(&text);
}

/* NULL if it is no text. Bytes that are not UTF-8, as in a comment in Latin-1, are replaced. */
static char *decode(const char *bytes, size_t size)
{
    const bool is_utf16 = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
    g_autofree char *converted = is_utf16 ? from_utf16(bytes, &size) : NULL;
    const char *utf8 = is_utf16 ? converted : bytes;

    if (!utf8 || memchr(utf8, '\0', size))
        return NULL;

    g_autofree char *valid = g_utf8_make_valid(utf8, (gssize)size);
    GString *text = g_string_new(NULL);

    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);

        if (character == BYTE_ORDER_MARK || (character == '\r' && at[1] == '\n'))
            continue;
        g_string_append_unichar(text, character == '\r'             ? '\n'
                                      : character == NO_BREAK_SPACE ? ' '
                                                                    : character);
    }
    return g_string_free(text, false);
}

ComponentRules *component_rules_parse(const char *bytes, size_t size, const char *name, GError **error)
{
    g_autoptr(ComponentRules) rules = g_new0(ComponentRules, 1);

    rules->list = g_array_new(false, false, sizeof(ComponentRule));
    rules->directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    rules->text = decode(bytes, size);
    if (!rules->text) {
        fail(error, "cannot read the components in %s: it is not text\nsave it as UTF-8", name);
        return NULL;
    }
    rules->is_topology = has_header(rules->text);

    Scanner scanner = {rules, name, rules->text, rules->text, 1, error};

    while (find_content(&scanner))
        if (!(rules->is_topology ? read_topology_line(&scanner) : read_glob_line(&scanner)))
            return NULL;
    if (rules->list->len == 0) {
        fail(error,
             "cannot read the components in %s: it declares none\n"
             "write lines of name = glob, glob without any [header], or give a BUILD_TOPOLOGY.toml with "
             "[artifacts.NAME]",
             name);
        return NULL;
    }
    return g_steal_pointer(&rules);
}

ComponentRules *component_rules_read(const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    g_autofree char *bytes = g_malloc(RULES_MOST_BYTES + 1);
    const size_t size = file ? fread(bytes, 1, RULES_MOST_BYTES + 1, file) : 0;
    ComponentRules *rules = NULL;

    if (!file || ferror(file))
        fail_errno(error, "cannot read the components in %s", path);
    else if (size > RULES_MOST_BYTES)
        fail(error,
             "cannot read the components in %s: it is larger than %d MiB\n"
             "give a file of lines like name = glob, glob, or a BUILD_TOPOLOGY.toml",
             path, RULES_MOST_BYTES >> 20);
    else
        rules = component_rules_parse(bytes, size, path, error);
    if (file)
        fclose(file);
    if (rules && rules->is_topology)
        add_directories(rules, path);
    return rules;
}

void component_rules_free(ComponentRules *rules)
{
    if (!rules)
        return;
    for (guint i = 0; i < rules->list->len; i++) {
        g_free(component_rule(rules, i)->component);
        g_free(component_rule(rules, i)->text);
        path_glob_free(component_rule(rules, i)->glob);
    }
    g_array_unref(rules->list);
    g_hash_table_unref(rules->directories);
    g_free(rules->text);
    g_free(rules);
}
