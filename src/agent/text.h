/* Strings, built and taken apart without libc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A string that grows in a fixed buffer. It always ends with a NUL; what does not fit is dropped. */
typedef struct {
    char *at, *last;
} Text;

Text text_over(char *buffer, size_t size);
void text_add(Text *text, const char *string);
void text_add_number(Text *text, uint64_t number);
void text_add_hex(Text *text, const uint8_t *bytes, size_t size);

/* What follows PREFIX in STRING, or NULL if STRING starts otherwise. */
const char *text_after(const char *string, const char *prefix);

/* What follows the first WORD in STRING, or NULL. */
const char *text_find(const char *string, const char *word);

/* What follows the last SEPARATOR in STRING, or all of it. */
const char *text_after_last(const char *string, char separator);

/* The decimal number at the start of STRING, after any blanks. 0 for anything else, NULL included. */
uint64_t text_number(const char *string);
