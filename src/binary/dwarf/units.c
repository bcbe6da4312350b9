/* Units are found by their own ranges, since clang writes no .debug_aranges. The first question about a
 * unit's scopes walks its tree once; every later one is a binary search. */
#include "binary/dwarf/units.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>

#include "base/error.h"
#include "binary/dwarf/dwarf_file.h"
#include "binary/dwarf/ranges.h"
#include "binary/elf/debug_file.h"
#include "binary/private.h"

/* ---- One spelling for the path of a source file ---- */

static char *tidy(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();

    for (char **part = parts; *part; part++) {
        if (strcmp(*part, "..") == 0 && kept->len > 0 && strcmp(kept->pdata[kept->len - 1], "..") != 0)
            g_ptr_array_set_size(kept, (int)kept->len - 1);
        else if (**part && strcmp(*part, ".") != 0)
            g_ptr_array_add(kept, *part);
    }
    g_ptr_array_add(kept, NULL);

    g_autofree char *joined = g_strjoinv("/", (char **)kept->pdata);
    return g_strconcat(g_path_is_absolute(path) ? "/" : "", joined, NULL);
}

static char *join(const char *directory, const char *name)
{
    return directory && !g_path_is_absolute(name) ? g_build_filename(directory, name, NULL) : g_strdup(name);
}

/* NAME in DIRECTORY, as seen from the compiler's WORKING_DIRECTORY, without needless . and .. parts; for
 * g_free. Either directory may be NULL. It is relative only if all three are, as after -ffile-prefix-map. */
static char *source_path(const char *working_directory, const char *directory, const char *name)
{
    g_autofree char *partial = join(directory, name);
    g_autofree char *whole = join(working_directory, partial);
    g_autofree char *path = tidy(whole);

    /* After a symbolic link, .. leads elsewhere: clang finds its headers under /bin/../lib/gcc/../../include.
     */
    if (g_path_is_absolute(whole) && strstr(whole, "/../") && !g_file_test(path, G_FILE_TEST_EXISTS))
        return realpath(whole, NULL) ?: g_steal_pointer(&path);
    return g_steal_pointer(&path);
}

/* ---- Units ---- */

/* Of DIEs within DIEs. Heavily inlined C++ reaches a few hundred. */
enum { NESTING_LIMIT = 2000 };

#define REBUILD "rebuild it with plain -g, or reinstall its debug package"

struct Units {
    const Image *code, *image; /* the binary, and the file that has its DWARF */
    DwarfFile *file, *shared;
    Elf *shared_elf;
    GArray *ranges;        /* owned by Dwarf_CUs */
    GPtrArray *all;        /* of Unit */
    GHashTable *by_cu;     /* Dwarf_CU → Unit; a split unit is there under both its halves */
    GHashTable *checksums; /* path → MD5 */
    GStringChunk *strings;
    GError *problem;
};

struct Unit {
    Units *units;
    Dwarf_Die die; /* the skeleton, if it is split */

    LineTable *lines;
    const char **paths; /* by the files' indices, each made when first needed */

    /* Made by read_tree. */
    Dwarf_Die tree;
    GArray *ranges;      /* owned by Scopes */
    GPtrArray *blocks;   /* the Scopes and the parents, to be freed */
    GHashTable *parents; /* a DIE's address → Dwarf_Die */
};

static void note_problem(Units *units, const char *cause, const char *remedy)
{
    if (!units->problem)
        fail(&units->problem, "cannot read the DWARF of %s: %s\n%s", units->image->name, cause, remedy);
}

static void note_damage(Units *units)
{
    g_autofree char *cause = g_strdup_printf("it is damaged (%s)", dwarf_errmsg(0) ?: "invalid entry");

    note_problem(units, cause, REBUILD);
}

const GError *units_problem(const Units *units)
{
    return units->problem;
}

const char *units_intern(Units *units, const char *text)
{
    return text ? g_string_chunk_insert_const(units->strings, text) : NULL;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static Unit *unit_of(Units *units, Dwarf_CU *cu)
{
    Unit *unit = g_hash_table_lookup(units->by_cu, cu);

    if (!unit) {
        unit = g_new0(Unit, 1);
        unit->units = units;
        dwarf_cu_die(cu, &unit->die, NULL, NULL, NULL, NULL, NULL, NULL);
        g_ptr_array_add(units->all, unit);
        g_hash_table_insert(units->by_cu, cu, unit);
    }
    return unit;
}

static void unit_free(void *data)
{
    Unit *unit = data;

    g_clear_pointer(&unit->ranges, g_array_unref);
    g_clear_pointer(&unit->blocks, g_ptr_array_unref);
    g_clear_pointer(&unit->parents, g_hash_table_unref);
    g_clear_pointer(&unit->lines, line_table_free);
    g_free(unit->paths);
    g_free(unit);
}

static void open_shared(Units *units, char **directories)
{
    GElf_Shdr header;

    if (!image_section_named(units->image, ".gnu_debugaltlink", &header))
        return;

    Cursor bytes = image_section_bytes(units->image, &header);
    g_autofree char *link = g_strndup((const char *)bytes.at, cursor_left(&bytes));
    ssize_t id_size = (ssize_t)(cursor_left(&bytes) - strlen(link)) - 1;
    g_autofree char *build_id = id_size > 0 ? image_hexadecimal(bytes.end - id_size, id_size) : NULL;

    if (build_id)
        units->shared_elf = debug_file_open_shared(units->image, link, build_id, directories);
    if (units->shared_elf)
        units->shared = dwarf_file_open(units->shared_elf, NULL, NULL);
    if (units->shared) {
        dwarf_setalt(units->file->dwarf, units->shared->dwarf);
        return;
    }

    g_autofree char *cause = g_strdup_printf("a part is in %s, which is missing or of another build", link);
    note_problem(units, cause, "give that file's directory with --debug-dir");
    g_clear_pointer(&units->file, dwarf_file_free); /* or libdw would take any file of that name */
}

/* Where a unit's .dwo file is, if it has one; the caller frees it. */
static char *dwo_path_of(Dwarf_Die *unit)
{
    const char *name = string_of(unit, DW_AT_dwo_name) ?: string_of(unit, DW_AT_GNU_dwo_name);

    return name ? source_path(string_of(unit, DW_AT_comp_dir), NULL, name) : NULL;
}

/* -ffile-prefix-map leaves the paths of .dwo files relative to a directory that it does not record. That is
 * sought from the file's own upwards. Returns the entry of that directory on the way there, or NULL. */
static char *find_dwo_anchor(const Units *units)
{
    Dwarf_CU *cu = NULL;
    Dwarf_Die die;
    g_autofree char *dwo = NULL;

    while (!dwo && dwarf_get_units(units->file->dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0)
        if (die.addr && (dwo = dwo_path_of(&die)) && g_path_is_absolute(dwo))
            g_clear_pointer(&dwo, g_free);

    g_autofree char *anchor = dwo ? realpath(units->image->name, NULL) : NULL;
    while (anchor && strcmp(anchor, "/") != 0) {
        char *directory = g_path_get_dirname(anchor);
        g_autofree char *path = g_build_filename(directory, dwo, NULL);

        if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            g_free(directory);
            return g_steal_pointer(&anchor);
        }
        g_free(anchor);
        anchor = directory;
    }
    return NULL;
}

static void find_units(Units *units)
{
    Dwarf_CU *cu = NULL;
    Dwarf_Die die;
    int status;

    while ((status = dwarf_get_units(units->file->dwarf, cu, &cu, NULL, NULL, &die, NULL)) == 0)
        if (!die.addr || dwarf_tag(&die) == DW_TAG_invalid ||
            ranges_add(units->ranges, units->code, &die, cu, 0) < 0)
            note_damage(units);
    if (status < 0 || !cu)
        note_damage(units);
    ranges_sort(units->ranges);
}

Units *units_new(const Binary *binary)
{
    Units *units = g_new0(Units, 1);
    g_autoptr(GError) error = NULL;

    units->code = binary->image;
    units->image = debug_file_has_dwarf(binary->image) ? binary->image : binary->debug;
    units->ranges = ranges_new();
    units->all = g_ptr_array_new_with_free_func(unit_free);
    units->by_cu = g_hash_table_new(NULL, NULL);
    units->checksums = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    units->strings = g_string_chunk_new(4096);
    if (!debug_file_has_dwarf(units->image)) {
        units->problem = binary->debug_problem ? g_error_copy(binary->debug_problem) : NULL;
        return units;
    }

    units->file = dwarf_file_open(units->image->elf, NULL, &error);

    g_autofree char *anchor = units->file ? find_dwo_anchor(units) : NULL;
    if (anchor) {
        dwarf_file_free(units->file);
        units->file = dwarf_file_open(units->image->elf, anchor, &error);
    }
    if (units->file)
        open_shared(units, binary->debug_dirs);
    else
        note_problem(units, error->message, REBUILD);
    if (units->file)
        find_units(units);
    return units;
}

void units_free(Units *units)
{
    g_array_unref(units->ranges);
    g_ptr_array_unref(units->all);
    g_hash_table_unref(units->by_cu);
    g_hash_table_unref(units->checksums);
    g_string_chunk_free(units->strings);
    dwarf_file_free(units->file);
    dwarf_file_free(units->shared);
    elf_end(units->shared_elf);
    g_clear_error(&units->problem);
    g_free(units);
}

Unit *units_at(Units *units, uint64_t address)
{
    Dwarf_CU *cu = ranges_owner_at(units->ranges, address);

    return cu ? unit_of(units, cu) : NULL;
}

const LineTable *unit_lines(Unit *unit)
{
    Units *units = unit->units;
    Dwarf_Attribute attribute;
    Dwarf_Word offset = UINT64_MAX;

    if (unit->lines)
        return unit->lines;

    bool is_shared = units->shared && dwarf_cu_getdwarf(unit->die.cu) == units->shared->dwarf;
    dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset);
    unit->lines = line_table_read(&(is_shared ? units->shared : units->file)->lines, offset, units->code);
    unit->paths = g_new0(const char *, unit->lines->files->len);
    if (unit->lines->damaged && dwarf_hasattr(&unit->die, DW_AT_stmt_list))
        note_problem(units, "a line table is damaged or missing", REBUILD);
    return unit->lines;
}

const char *unit_path(Unit *unit, uint64_t index)
{
    const GArray *files = unit_lines(unit)->files;

    if (index >= files->len || !g_array_index(files, LineFile, index).name)
        return NULL;
    if (!unit->paths[index]) {
        const LineFile *file = &g_array_index(files, LineFile, index);
        g_autofree char *path =
            source_path(string_of(&unit->die, DW_AT_comp_dir), file->directory, file->name);

        unit->paths[index] = units_intern(unit->units, path);
        if (file->md5)
            g_hash_table_insert(unit->units->checksums, (void *)unit->paths[index],
                                image_hexadecimal(file->md5, LINE_MD5_SIZE));
    }
    return unit->paths[index];
}

const char *units_checksum(const Units *units, const char *path)
{
    return g_hash_table_lookup(units->checksums, path);
}

const char *units_file_of(Units *units, Dwarf_Attribute *attribute)
{
    Dwarf_Word index;

    return dwarf_formudata(attribute, &index) == 0 ? unit_path(unit_of(units, attribute->cu), index) : NULL;
}

/* Where a walk of the tree is. */
typedef struct {
    Scope *scope;
    Dwarf_Die *parent;
    int depth;
} UnitPosition;

static void *keep(Unit *unit, void *block)
{
    g_ptr_array_add(unit->blocks, block);
    return block;
}

static Scope *add_scope(Unit *unit, Dwarf_Die *die, Scope *caller, int depth)
{
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return NULL;

    Scope *scope = keep(unit, g_memdup2(&(Scope){*die, caller}, sizeof(Scope)));
    if (ranges_add(unit->ranges, unit->units->code, die, scope, depth) < 0)
        note_damage(unit->units);
    return scope;
}

static bool is_hidden_twin(Unit *unit, Dwarf_Die *function)
{
    Dwarf_Addr entry;
    Dwarf_Attribute attribute;
    Dwarf_Word line;

    return dwarf_lowpc(function, &entry) == 0 &&
           dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_line, &attribute), &line) == 0 &&
           line_table_hides(unit_lines(unit), entry, (int)line);
}

/* Notes what DIE is, and moves POSITION into it. Returns whether its children matter. */
static bool enter(Unit *unit, Dwarf_Die *die, UnitPosition *position)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_inlined_subroutine:
        position->scope = position->scope ? add_scope(unit, die, position->scope, position->depth) : NULL;
        return position->scope;
    case DW_TAG_subprogram:
        position->scope = is_hidden_twin(unit, die) ? NULL : add_scope(unit, die, NULL, position->depth);
        break;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        break;
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    case DW_TAG_invalid:
        note_damage(unit->units);
        return false;
    default:
        return false;
    }
    if (position->parent)
        g_hash_table_insert(unit->parents, die->addr, position->parent);
    position->parent = keep(unit, g_memdup2(die, sizeof *die));
    return true;
}

static void walk(Unit *unit, Dwarf_Die *parent, UnitPosition position)
{
    Dwarf_Die die;
    int status;

    if (++position.depth > NESTING_LIMIT) {
        note_problem(unit->units, "its entries nest more than 2000 deep", REBUILD);
        return;
    }
    for (status = dwarf_child(parent, &die); status == 0; status = dwarf_siblingof(&die, &die)) {
        UnitPosition inner = position;

        if (enter(unit, &die, &inner))
            walk(unit, &die, inner);
    }
    if (status < 0)
        note_damage(unit->units);
}

static void note_missing_half(Unit *unit)
{
    g_autofree char *path = dwo_path_of(&unit->die);
    g_autofree char *cause = g_strdup_printf(
        "its inlined calls are in %s, which is missing or of another build", path ?: "a .dwo file");

    note_problem(unit->units, cause, "put that file back, or build without -gsplit-dwarf");
}

static void read_tree(Unit *unit)
{
    uint8_t type = 0;
    Dwarf_Die half = {0};

    if (unit->ranges)
        return;
    unit->ranges = ranges_new();
    unit->blocks = g_ptr_array_new_with_free_func(g_free);
    unit->parents = g_hash_table_new(NULL, NULL);
    unit->tree = unit->die;

    dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &half, NULL, NULL, NULL);
    if (type == DW_UT_skeleton && half.addr) {
        unit->tree = half;
        g_hash_table_insert(unit->units->by_cu, half.cu, unit);
    } else if (type == DW_UT_skeleton) {
        note_missing_half(unit);
    }
    walk(unit, &unit->tree, (UnitPosition){0});
    ranges_sort(unit->ranges);
}

Scope *unit_scope_at(Unit *unit, uint64_t address)
{
    read_tree(unit);
    return ranges_owner_at(unit->ranges, address);
}

Dwarf_Die *units_parent_of(Units *units, Dwarf_Die *die)
{
    Unit *unit = unit_of(units, die->cu);

    read_tree(unit);
    return g_hash_table_lookup(unit->parents, die->addr);
}

const char *unit_producer(Unit *unit)
{
    read_tree(unit);
    return units_intern(unit->units, string_of(&unit->tree, DW_AT_producer));
}
