/* Evidence in one ELF file that its program would notice the counting, or be harmed by it. */
#pragma once

#include "count/entrances.h"

typedef struct {
    const char *to_process; /* why no process that loads the file may be counted, for people; or NULL */
    GArray *exposed;        /* of Code: the sections whose bytes the program looks at */
} Hazards;

Hazards hazards_find(Binary *binary, const Entrances *entrances);
void hazards_clear(Hazards *hazards);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hazards, hazards_clear)

/* Whether the program would see a patch at ADDRESS. */
bool hazards_expose(const Hazards *hazards, uint64_t address);
