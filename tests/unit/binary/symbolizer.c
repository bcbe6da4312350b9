#include "symbolizer.h"

#include <inttypes.h>

#include "unit.h"
#include "workshop.h"

enum { DIFFERENCES_SHOWN = 5 };

/* Returns for each address its own line, then pairs of a function and a place, then an empty line. */
static char **ask(const char *path, int count)
{
    g_auto(GStrv) text = workshop_lines("objdump -h %s | awk '$2 == \".text\" { print $4; print $3 }'", path);
    uint64_t start = g_ascii_strtoull(text[0], NULL, 16), size = g_ascii_strtoull(text[1], NULL, 16);
    uint64_t total = MIN((uint64_t)count, size);
    g_autoptr(GString) addresses = g_string_new(NULL);

    for (uint64_t i = 0; i < total; i++)
        g_string_append_printf(addresses, "%#" PRIx64 "\n", start + i * size / total);
    workshop_write("addresses", addresses->str);
    return workshop_lines("llvm-symbolizer --obj=%s --addresses --functions=short <addresses", path);
}

static bool is_nowhere(const char *place)
{
    return g_str_has_suffix(place, ":0:0");
}

static bool same_place(const SourceSite *site, const char *place)
{
    if (is_nowhere(place))
        return site->line == 0;

    g_autofree char *ours = g_strdup_printf("%s:%d:%d", site->file, site->line, site->column);
    g_autofree char *whole = g_canonicalize_filename(place, "/");

    /* Where the compiler's directory is relative, llvm-symbolizer 14 may write it twice. */
    return g_path_is_absolute(place) ? strcmp(whole, ours) == 0 : g_str_has_suffix(whole, ours);
}

/* Ours is qualified, and may spell a template's arguments in another way. */
static bool same_name(const SourceSite *site, const char *name)
{
    g_autofree char *stem = g_strndup(name, strcspn(name, "< "));

    return strcmp(name, "??") == 0 || (site->function && strstr(site->function, stem));
}

/* Returns the line after the chain. */
static char **compare_chain(Sources *sources, char **line, Agreement *agreement)
{
    const char *address = *line++;
    const SourceSite *site = sources_site_at(sources, g_ascii_strtoull(address, NULL, 16));
    bool places = true, names = true;

    agreement->with_lines += !is_nowhere(line[1]);
    agreement->inlined += line[2] && *line[2];
    for (; *line && **line; line += 2, site = site ? site->inlined_at : NULL) {
        bool agreed = places && names;

        places = places && (site ? same_place(site, line[1]) : is_nowhere(line[1]));
        /* In assembly, each alias is a function of the same range, and either may be chosen. */
        names = names && (!site || strstr(line[1], ".S:") || same_name(site, line[0]));
        if (agreed && !(places && names) && agreement->addresses - agreement->same_names < DIFFERENCES_SHOWN)
            print_message("%s: %s at %s, but we say %s at %s:%d\n", address, line[0], line[1],
                          site ? site->function : "nothing", site ? site->file : "", site ? site->line : 0);
    }
    agreement->addresses++;
    agreement->same_places += places && !site;
    agreement->same_names += places && names && !site;
    return *line ? line + 1 : line;
}

Agreement symbolizer_compare(Binary *binary, const char *reference, int count)
{
    g_autoptr(Sources) sources = sources_new(binary);
    g_auto(GStrv) lines = ask(reference, count);
    Agreement agreement = {0};

    for (char **line = lines; *line;)
        line = compare_chain(sources, line, &agreement);
    if (sources_problem(sources))
        fail_msg("%s", sources_problem(sources)->message);
    return agreement;
}

void symbolizer_assert_same(const char *path, const char *debug_dirs, const char *reference)
{
    g_autoptr(Binary) binary = workshop_open(path, debug_dirs);
    Agreement agreement = symbolizer_compare(binary, reference, 10000);

    assert_int_equal(agreement.same_names, agreement.addresses);
    assert_true(agreement.inlined > 0);
}
