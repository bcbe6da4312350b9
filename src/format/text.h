/* Strings, built and taken apart without libc: in the agent, its functions may be the program's. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* snprintf for %s and %lu alone. Returns the length of what fitted. */
__attribute__((format(printf, 3, 4))) size_t text_format(char *buffer, size_t size, const char *format, ...);

/* What follows PREFIX in STRING, or NULL if STRING starts otherwise. */
const char *text_after(const char *string, const char *prefix);

/* The value in ENTRY if that is NAME=VALUE, or NULL. */
const char *text_value(const char *entry, const char *name);

/* What follows the first WORD in STRING, or NULL. */
const char *text_find(const char *string, const char *word);

/* What follows the last SEPARATOR in STRING, or all of it. */
const char *text_after_last(const char *string, char separator);

/* The decimal number at the start of STRING, after any blanks. 0 for anything else, NULL included. */
uint64_t text_number(const char *string);
