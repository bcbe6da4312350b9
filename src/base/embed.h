/* Defines NAME as a NUL-terminated copy of the file src/PATH, made at build time. */
#pragma once

#define EMBED_TEXT(name, path)                                                        \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" SOURCE_ROOT "/" path "\"\n" \
            ".byte 0\n.popsection");                                                  \
    extern const char name[] __attribute__((visibility("hidden")));
