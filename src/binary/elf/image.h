/* The bytes and headers of one ELF file. Internal to this layer, count/ and record/unwind/.
 *
 * An image keeps no file descriptor, and owns every pointer that it returns. */
#pragma once

#include <gelf.h>

#include "arch/architecture.h"
#include "binary/code.h"
#include "unwind/eh_frame.h"

typedef struct Image {
    char *name; /* its path, or what image_from_memory was told */
    Elf *elf;
    const Architecture *architecture; /* the host's, if it is foreign */
    const InstructionSet *isa;
    const uint8_t *bytes;
    size_t size;
    GArray *segments; /* of Elf64_Phdr */
    GArray *code;     /* of Code: the executable sections, or segments if the file has no sections */
    EhFrame unwind;
    bool is_fixed; /* it is loaded at its own addresses */
    bool is_truncated;
    bool is_foreign; /* for an unknown architecture: only its sections and symbols can be read */
    char *build_id;  /* in hexadecimal, or NULL */
    void *copy;      /* the bytes, if they are not a file's */
} Image;

/* Opens an executable, a library or a debug file. */
Image *image_open(const char *path, GError **error);

/* The same, but takes a truncated file too if some of its code is left. It then has no sections. */
Image *image_salvage(const char *path, GError **error);

/* Like image_open, from a copy of BYTES. NAME is for errors. */
Image *image_from_memory(const void *bytes, size_t size, const char *name, GError **error);

void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

/* The first section of that name or type with bytes in the file, or NULL. HEADER is filled in. */
Elf_Scn *image_section_named(const Image *image, const char *name, GElf_Shdr *header);
Elf_Scn *image_section_of_type(const Image *image, uint32_t type, GElf_Shdr *header);

/* The bytes of a section as they are in the file; a failed cursor if the file does not hold them. */
Cursor image_section_bytes(const Image *image, const GElf_Shdr *header);

/* The executable section that holds ADDRESS, or NULL. */
const Code *image_code_at(const Image *image, uint64_t address);

/* The code from START up to END, or to the end of its section if that comes first. Empty outside code. */
Code image_code_between(const Image *image, uint64_t start, uint64_t end);

/* That of a function or of a cold part. */
static inline Code image_code_of(const Image *image, const BinaryFunction *part)
{
    return image_code_between(image, part->address, part->address + part->size);
}

/* Moves *ADDRESS up to the next byte of code, unless it is one. False if there is none. */
bool image_next_code(const Image *image, uint64_t *address);

/* The file's bytes from ADDRESS to the end of the segment that loads them; none if no segment does. */
EhBytes image_bytes_from(const Image *image, uint64_t address);

/* Whether ADDRESS is in a segment that cannot be written, or in the global offset table. */
bool image_is_constant(const Image *image, uint64_t address);
bool image_is_in_got(const Image *image, uint64_t address);

/* Whether the unwind data says that more than the call left is on the function's stack at ADDRESS. */
bool image_has_frame_at(const Image *image, uint64_t address);

/* An entry of the dynamic segment, so these need no sections. The second gives 0 if there is none. */
bool image_dynamic_entry(const Image *image, int64_t tag, uint64_t *value);
uint64_t image_dynamic_value(const Image *image, int64_t tag);
const char *image_soname(const Image *image); /* or NULL */

/* As opposed to a library. */
bool image_is_executable(const Image *image);

/* A build-id in hexadecimal, for g_free; NULL if there is none. */
char *image_read_build_id(Elf *elf);

/* For g_free; NULL unless SIZE is positive. */
char *image_hexadecimal(const void *bytes, ssize_t size);
