/* The vocabulary of secrets: which names announce one, and which words are one. Private to format/. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A stretch of a text that ends with a NUL. */
typedef struct {
    const char *start, *end;
} Span;

static inline size_t span_size(Span span)
{
    return (size_t)(span.end - span.start);
}

static inline bool is_alphanumeric(char c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    while (*prefix && *prefix == *text++)
        prefix++;
    return !*prefix;
}

/* WORDS are in lower case, with a space between them. The case of SPAN does not matter. */
bool span_is_among(Span span, const char *words);

typedef enum {
    NAME_HARMLESS, /* tokenizer, TOKEN_MAX, HAVE_PASSWORD, --password-file */
    NAME_SUSPECT,  /* TOKEN_GITHUB, but also token.o */
    NAME_SECRET,   /* GITHUB_TOKEN, --password, apiKey */
} Secrecy;

Secrecy name_secrecy(Span name);

/* Whether the next word is a secret: true of --token and Bearer, but not of -ltoken or token. */
bool announces_secret(Span word);

/* Whether WORD starts as the tokens of a well-known service do, and is long enough for one. */
bool has_token_shape(Span word);
