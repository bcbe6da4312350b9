/* The pointers to code in a file's data are collected once, and sorted by where they point. */
#include "binary/flow/labels.h"

#include "base/array.h"
#include "base/sorted.h"
#include "binary/private.h"

static void add_pointer(GArray *pointers, const Image *image, Label pointer)
{
    if (image_code_at(image, pointer.address))
        g_array_append_val(pointers, pointer);
}

static void add_words(GArray *pointers, const Image *image, uint64_t start)
{
    EhBytes bytes = image_bytes_from(image, start + -start % sizeof(uint64_t));

    for (size_t offset = 0; offset + sizeof(uint64_t) <= bytes.size; offset += sizeof(uint64_t)) {
        uint64_t word;

        memcpy(&word, bytes.data + offset, sizeof word);
        add_pointer(pointers, image, (Label){word, bytes.address + offset});
    }
}

/* Returns whether there were relocations. */
static bool add_relocated(GArray *pointers, const Image *image)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    bool found = false;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA || !(header.sh_flags & SHF_ALLOC))
            continue;

        Elf_Data *relocations = elf_getdata(section, NULL);
        Elf_Data *symbols = elf_getdata(elf_getscn(image->elf, header.sh_link), NULL);
        for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
            Label pointer = {(uint64_t)relocation.r_addend, relocation.r_offset, .is_sure = true};
            GElf_Sym symbol;

            if (GELF_R_TYPE(relocation.r_info) == image->architecture->relocations.relative) {
                add_pointer(pointers, image, pointer);
                found = true;
            } else if (GELF_R_TYPE(relocation.r_info) == image->architecture->relocations.absolute &&
                       gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
                       symbol.st_shndx != SHN_UNDEF) {
                pointer.address += symbol.st_value;
                add_pointer(pointers, image, pointer);
            }
        }
    }
    return found;
}

/* Relocations tell pointers from numbers. Packed ones leave the pointer in place, in a writable segment. */
static GArray *read_code_pointers(const Image *image)
{
    GArray *pointers = g_array_new(FALSE, FALSE, sizeof(Label));
    GElf_Shdr header;
    bool relocated = !image->is_fixed && add_relocated(pointers, image);
    bool packed = image_section_named(image, ".relr.dyn", &header);

    ARRAY_FOR_EACH(const Elf64_Phdr, segment, image->segments)
        if (segment->p_type == PT_LOAD && ((!relocated && !packed) || (packed && (segment->p_flags & PF_W))))
            add_words(pointers, image, segment->p_vaddr);
    spans_sort(pointers);
    return pointers;
}

const GArray *labels_in_data(Binary *binary)
{
    if (!binary->code_pointers)
        binary->code_pointers = read_code_pointers(binary->image);
    return binary->code_pointers;
}

static void add_label(GArray *labels, const Listing *listing, Label label)
{
    int step = listing_step_at(listing, label.address);

    if (step != NO_STEP && step != listing->entry)
        g_array_append_val(labels, label);
}

static void add_from_data(GArray *labels, const Listing *listing, const BinaryFunction *part)
{
    const GArray *all = labels_in_data(listing->binary);
    const Label *pointers = (const Label *)all->data;

    for (int i = SORTED_FROM(pointers, all->len, address, part->address);
         i < (int)all->len && pointers[i].address < span_end(part); i++)
        add_label(labels, listing, pointers[i]);
}

GArray *labels_find(const Listing *listing, OriginTracer *tracer)
{
    GArray *labels = g_array_new(FALSE, FALSE, sizeof(Label));
    Binary *binary = listing->binary;

    for (int i = 0; i < listing->part_count; i++)
        add_from_data(labels, listing, listing->parts[i]);
    for (int i = 0; i < listing->step_count; i++) {
        const Instruction *instruction = &listing->steps[i].instruction;

        if (instruction->kind == INSTRUCTION_TAKE_ADDRESS && instruction->target)
            add_label(labels, listing, (Label){instruction->target});
        else if (binary->image->is_fixed && origin_tracer_effect(tracer, i)->source.kind == OPERAND_CONSTANT)
            add_label(labels, listing, (Label){(uint64_t)origin_tracer_effect(tracer, i)->source.offset});
    }
    return labels;
}
