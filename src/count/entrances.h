/* The addresses at which one ELF file's code can be entered other than by an edge of a function's own graph:
 * symbols, addresses taken in code or data, and calls and jumps from other functions. */
#pragma once

#include "binary/flow/flow.h"

/* What the file does with an address. */
typedef enum {
    USE_CALLED,    /* a call leads there, or the file describes a function there: it is code */
    USE_ENTERED,   /* the unwinder or another function's jump leads there */
    USE_TAKEN,     /* there is a pointer to it, be it code or data */
    USE_GUESSED,   /* a number may be a pointer to it, or may look so by chance */
    USE_READ,      /* it is data */
    USE_OBSCURE,   /* a function begins there whose landing pads cannot be read */
    USE_MOVED,     /* a function begins there that the program may copy elsewhere, and run there */
    USE_DESCRIBED, /* an unwind entry begins there */
    USE_VOUCHED,   /* a call leads there from a function with a symbol or an unwind entry */
    USE_COUNT
} Use;

/* An instruction that may get hold of a pointer to code. */
typedef struct {
    uint64_t site;
    uint64_t address; /* that it names */
    bool is_loaded;   /* the pointer would be the word at ADDRESS */
} Reference;

typedef struct {
    uint64_t start, size;
    uint64_t *words;
} Bitmap;

typedef struct {
    Bitmap uses[USE_COUNT];
    GArray *arithmetic; /* of uint64_t, sorted: the entries of the functions with floating-point arithmetic */
    GArray *undescribed;   /* the same for those that are known to be called and have no unwind entry */
    GArray *system_calls;  /* of uint64_t: where the code makes them. Those of a function lie together */
    GArray *references;    /* of Reference */
    uint64_t file_start;   /* the address of the ELF header */
    bool saw_counter_base; /* the code uses or changes it */
} Entrances;

/* Reads all of the file's code. The result does not need BINARY, and threads may share it. */
Entrances *entrances_new(Binary *binary);
void entrances_free(Entrances *entrances);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entrances, entrances_free)

/* The first address from START up to END that has that use, or END. */
uint64_t entrances_next(const Entrances *entrances, Use use, uint64_t start, uint64_t end);

static inline bool entrances_any(const Entrances *entrances, Use use, uint64_t start, uint64_t end)
{
    return entrances_next(entrances, use, start, end) < end;
}
