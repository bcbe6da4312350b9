/* Stubs are matched to relocations by the slot that they jump through, since their order is up to the linker.
 */
#include "binary/elf/plt.h"

#include "base/array.h"
#include "binary/instruction_set.h"

typedef struct {
    const Image *image;
    const GArray *symbols;
    uint64_t got_address, got_size;
    Elf_Data *imports; /* .dynsym */
    size_t import_names;
} Linkage;

static const char *import_name(const Linkage *linkage, uint32_t index)
{
    GElf_Sym symbol;

    if (index == STN_UNDEF || !gelf_getsym(linkage->imports, (int)index, &symbol))
        return NULL;
    return elf_strptr(linkage->image->elf, linkage->import_names, symbol.st_name);
}

static const char *slot_name(const Linkage *linkage, const GElf_Rela *relocation)
{
    const Architecture *architecture = linkage->image->architecture;
    const uint64_t type = GELF_R_TYPE(relocation->r_info);
    const bool is_in_got = relocation->r_offset - linkage->got_address < linkage->got_size;

    if (type == architecture->relocations.jump_slot || type == architecture->relocations.glob_dat)
        return import_name(linkage, GELF_R_SYM(relocation->r_info));
    /* Anywhere else it is the first value of a variable, which may have changed. */
    if (type == architecture->relocations.irelative ||
        (type == architecture->relocations.relative && is_in_got))
        return spans_name_at(linkage->symbols, (uint64_t)relocation->r_addend);
    return NULL;
}

static uint64_t definition(const Linkage *linkage, const GElf_Rela *relocation)
{
    GElf_Sym symbol;

    if (!gelf_getsym(linkage->imports, (int)GELF_R_SYM(relocation->r_info), &symbol))
        return 0;
    return symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC ? symbol.st_value : 0;
}

static void add_slots(Plt *plt, const Linkage *linkage, Elf_Data *relocations)
{
    GElf_Rela relocation;

    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        const char *name = slot_name(linkage, &relocation);

        if (!name || !*name)
            continue;
        spans_add(plt->slots, relocation.r_offset, sizeof(uint64_t), name);

        uint64_t address = definition(linkage, &relocation);
        if (address)
            g_hash_table_insert(plt->definitions, GSIZE_TO_POINTER(relocation.r_offset),
                                GSIZE_TO_POINTER(address));
    }
}

static void read_slots(Plt *plt, const Image *image, const GArray *symbols)
{
    Linkage linkage = {.image = image, .symbols = symbols};
    GElf_Shdr header;

    if (image_section_named(image, ".got", &header)) {
        linkage.got_address = header.sh_addr;
        linkage.got_size = header.sh_size;
    }
    linkage.imports = elf_getdata(image_section_of_type(image, SHT_DYNSYM, &header), NULL);
    if (linkage.imports)
        linkage.import_names = header.sh_link;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
            add_slots(plt, &linkage, elf_getdata(section, NULL));
    spans_sort(plt->slots);
}

/* lld moves the symbol of an indirect function onto its stub. mold labels stubs too, but as name$plt. */
static const char *stub_name(const Plt *plt, const GArray *symbols, uint64_t address, uint64_t slot)
{
    const char *own = spans_name_at(symbols, address);

    return own && !strchr(own, '$') ? own : spans_name_at(plt->slots, slot);
}

static void add_stubs(Plt *plt, const GArray *symbols, const Code *section)
{
    Code rest = *section;
    Instruction instruction;

    while (instruction_next(&rest, &instruction)) {
        if (instruction.kind == INSTRUCTION_JUMP && instruction.slot) {
            Code stub = section->isa->plt_stub(section, &instruction);

            spans_add(plt->stubs, stub.address, stub.size,
                      stub_name(plt, symbols, stub.address, instruction.slot));
        }
    }
}

Plt plt_read(const Image *image, const GArray *symbols)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    Plt plt = {.slots = spans_new(), .stubs = spans_new(), .definitions = g_hash_table_new(NULL, NULL)};
    GElf_Shdr header;

    read_slots(&plt, image, symbols);
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (image_section_named(image, sections[i], &header)) {
            Code section = image_code_between(image, header.sh_addr, header.sh_addr + header.sh_size);

            add_stubs(&plt, symbols, &section);
        }
    }
    spans_sort(plt.stubs);
    ARRAY_FOR_EACH(BinaryFunction, stub, plt.stubs)
        stub->size = spans_next_start(plt.stubs, stub->address, span_end(stub)) - stub->address;
    return plt;
}

void plt_clear(Plt *plt)
{
    g_clear_pointer(&plt->slots, g_array_unref);
    g_clear_pointer(&plt->definitions, g_hash_table_unref);
    g_clear_pointer(&plt->stubs, g_array_unref);
}
