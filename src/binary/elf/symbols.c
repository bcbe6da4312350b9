/* Symbols from .symtab and .dynsym: all are collected, sorted, and thinned to the best at each address. */
#include "binary/elf/symbols.h"

#include "binary/instruction.h"

enum { VERSION_HIDDEN = 0x8000 };

typedef struct {
    uint64_t address, size;
    const char *name;
    uint8_t binding;
    bool indirect; /* the address is that of a resolver */
    bool obsolete; /* a version that only old programs link to */
    bool inferred; /* no table has it */
} Symbol;

typedef struct {
    const Image *image;
    GStringChunk *names;
    GArray *all; /* of Symbol */
} Collector;

/* In .symtab a version is part of the name: @@ for the default one, @ for the others. */
static void cut_version(Symbol *symbol, GStringChunk *names)
{
    const char *version = strchr(symbol->name + 1, '@');

    if (!version)
        return;
    symbol->obsolete = version[1] != '@';
    symbol->name = g_string_chunk_insert_len(names, symbol->name, version - symbol->name);
}

/* Assembly often leaves the type out. But local symbols without a type or a size are labels in a function. */
static bool is_function(const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);

    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return false;
    if (type == STT_NOTYPE)
        return GELF_ST_BIND(symbol->st_info) != STB_LOCAL || symbol->st_size > 0;
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static void collect(Collector *collector, const GElf_Sym *entry, const char *name, bool obsolete)
{
    if (!name || !*name || !is_function(entry) || !image_code_at(collector->image, entry->st_value))
        return;

    Symbol symbol = {
        .address = entry->st_value,
        .size = MIN(entry->st_size, UINT64_MAX - entry->st_value),
        .name = name,
        .binding = GELF_ST_BIND(entry->st_info),
        .indirect = GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC,
        .obsolete = obsolete,
    };
    cut_version(&symbol, collector->names);
    g_array_append_val(collector->all, symbol);
}

static void collect_table(Collector *collector, const Image *source, uint32_t type)
{
    GElf_Shdr header, unused;
    Elf_Data *table = elf_getdata(image_section_of_type(source, type, &header), NULL);
    Elf_Data *versions =
        type == SHT_DYNSYM ? elf_getdata(image_section_of_type(source, SHT_GNU_versym, &unused), NULL) : NULL;
    GElf_Sym entry;
    GElf_Versym version;

    for (int i = 0; gelf_getsym(table, i, &entry); i++)
        collect(collector, &entry, elf_strptr(source->elf, header.sh_link, entry.st_name),
                gelf_getversym(versions, i, &version) && (version & VERSION_HIDDEN));
}

/* Without section headers nothing gives the size of .dynsym. It ends where the next table begins. */
static void collect_without_sections(Collector *collector)
{
    static const int64_t neighbours[] = {DT_STRTAB, DT_VERSYM, DT_GNU_HASH, DT_HASH};
    const Image *image = collector->image;
    EhBytes table = image_bytes_from(image, image_dynamic_value(image, DT_SYMTAB));
    EhBytes names = image_bytes_from(image, image_dynamic_value(image, DT_STRTAB));
    Elf64_Sym entry;

    for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++)
        table.size = MIN(table.size, image_dynamic_value(image, neighbours[i]) - table.address);
    for (size_t offset = 0; offset + sizeof entry <= table.size; offset += sizeof entry) {
        Cursor name = cursor_over(names.data, names.size);

        memcpy(&entry, table.data + offset, sizeof entry);
        cursor_take(&name, entry.st_name);
        collect(collector, &entry, cursor_string(&name), false);
    }
}

/* glibc exports the cores of exp, log and their kin only as __exp_finite and so on. */
static const char *variant_name(const char *name, GStringChunk *names)
{
    ssize_t length = (ssize_t)strlen(name) - (ssize_t)(strlen("__") + strlen("_finite"));

    if (length > 0 && g_str_has_prefix(name, "__") && g_str_has_suffix(name, "_finite"))
        return g_string_chunk_insert_len(names, name + strlen("__"), length);
    return name;
}

/* A resolver takes the address of code for one purpose: to return it. */
static void collect_variants(Collector *collector, Symbol resolver)
{
    Code code = image_code_between(collector->image, resolver.address, resolver.address + resolver.size);
    Symbol variant = {
        .name = variant_name(resolver.name, collector->names),
        .binding = resolver.binding,
        .obsolete = resolver.obsolete,
        .inferred = true,
    };
    Instruction instruction;

    while (instruction_next(&code, &instruction)) {
        if (instruction.kind == INSTRUCTION_TAKE_ADDRESS && instruction.target &&
            image_code_at(collector->image, instruction.target)) {
            variant.address = instruction.target;
            g_array_append_val(collector->all, variant);
        }
    }
}

/* MPI's public names are weak aliases of PMPI_Send, ompi_send_f and the like. */
static bool is_mpi_name(const char *name)
{
    return g_ascii_strncasecmp(name, "mpi_", strlen("mpi_")) == 0;
}

static int compare_aliases(const Symbol *a, const Symbol *b)
{
    /* The first difference decides, and the smaller value wins. */
    const size_t flaws[][2] = {
        {a->inferred, b->inferred},
        {a->binding == STB_LOCAL, b->binding == STB_LOCAL},
        {a->obsolete, b->obsolete},
        {!a->indirect, !b->indirect}, /* calls that lead here are not calls of the resolver */
        {strspn(a->name, "_"), strspn(b->name, "_")},
        {!is_mpi_name(a->name), !is_mpi_name(b->name)},
        {a->size == 0, b->size == 0},
        {a->binding == STB_WEAK, b->binding == STB_WEAK},
        {strlen(a->name), strlen(b->name)},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(flaws); i++)
        if (flaws[i][0] != flaws[i][1])
            return flaws[i][0] < flaws[i][1] ? -1 : 1;
    return strcmp(a->name, b->name);
}

static bool is_mangled(const char *name)
{
    return g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R") || g_str_has_prefix(name, "_Q") ||
           strstr(name, "_MOD_");
}

/* An alias that its author made is nearly always weak or reserved. Mangled names have none. */
static bool may_be_twins(const Symbol *a, const Symbol *b)
{
    if (a->size == 0 || a->size != b->size || a->indirect || b->indirect || b->obsolete)
        return false;
    if (is_mangled(a->name) && is_mangled(b->name))
        return strcmp(a->name, b->name) != 0;
    if (a->binding == STB_WEAK || b->binding == STB_WEAK || a->name[0] == '_' || b->name[0] == '_')
        return false;
    return !is_mpi_name(a->name) && g_ascii_strcasecmp(a->name, b->name) != 0;
}

static GArray *best_of(GArray *all, GArray *aliases)
{
    GArray *symbols = spans_new();

    spans_sort(all);
    for (unsigned i = 0; i < all->len;) {
        const Symbol *best = &g_array_index(all, Symbol, i), *sized = best, *first = best;

        while (++i < all->len && g_array_index(all, Symbol, i).address == best->address) {
            const Symbol *alias = &g_array_index(all, Symbol, i);

            if (compare_aliases(alias, best) < 0)
                best = alias;
            if (alias->size > 0 && (sized->size == 0 || compare_aliases(alias, sized) < 0))
                sized = alias;
        }
        spans_add(symbols, best->address, sized->size, best->name);
        for (const Symbol *alias = first; alias < &g_array_index(all, Symbol, i); alias++)
            if (alias != best && may_be_twins(best, alias) && !strstr(alias->name, ".localalias"))
                spans_add(aliases, alias->address, alias->size, alias->name);
    }
    return symbols;
}

GArray *symbols_read(const Image *image, const Image *debug, GStringChunk *names, GArray *aliases)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Symbol));
    Collector collector = {image, names, all};

    collect_table(&collector, image, SHT_DYNSYM);
    collect_table(&collector, image, SHT_SYMTAB);
    if (!elf_nextscn(image->elf, NULL))
        collect_without_sections(&collector);
    if (debug)
        collect_table(&collector, debug, SHT_SYMTAB);
    for (unsigned i = 0, count = all->len; i < count; i++)
        if (g_array_index(all, Symbol, i).indirect && !image->is_foreign)
            collect_variants(&collector, g_array_index(all, Symbol, i));
    return best_of(all, aliases);
}
