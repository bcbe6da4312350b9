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

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static inline bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static inline bool is_alphanumeric(char c)
{
    return is_digit(c) || is_lower((char)(c | 0x20));
}

static inline bool is_one_of(char c, const char *set)
{
    while (*set && *set != c)
        set++;
    return *set;
}

static inline const char *skip(const char *at, const char *set)
{
    while (is_one_of(*at, set))
        at++;
    return at;
}

static inline const char *skip_until(const char *at, const char *set)
{
    while (*at && !is_one_of(*at, set))
        at++;
    return at;
}

static inline const char *span_find(Span span, char wanted)
{
    while (span.start < span.end && *span.start != wanted)
        span.start++;
    return span.start < span.end ? span.start : NULL;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    while (*prefix && *prefix == *text++)
        prefix++;
    return !*prefix;
}

/* WORDS are in lower case, with a space between them. The case of SPAN does not matter. */
bool span_is_among(Span span, const char *words);

/* The surer a name is, the less its value has to look like a secret. */
typedef enum {
    NAME_HARMLESS,  /* tokenizer, TOKEN_MAX, HAVE_PASSWORD, --password-file */
    NAME_COMMON,    /* key, --keys, tokens: everyday words of programs */
    NAME_AMBIGUOUS, /* --key, OPENAI_KEY, pass, TOKEN_GITHUB, but also token.o */
    NAME_TOKEN,     /* GITHUB_TOKEN, Authorization, but also a parser's token */
    NAME_SECRET,    /* --password, apiKey, secrets */
} Secrecy;

Secrecy name_secrecy(Span name);

/* The secrecy that WORD gives the next word: that of --token and Bearer, but none of -ltoken or token. */
Secrecy option_secrecy(Span word);

/* A switch's state, or a reference to the real value: ON, $TOKEN, %s. */
bool value_is_placeholder(Span value);

/* A small number, a path or a call: 10, 1e-3, /etc/key, hash(i. */
bool value_is_ordinary(Span value);

/* What no one would choose as a name or a keyword: hunter2, but not temperature or stress_2. */
bool value_looks_random(Span value);

/* Whether WORD starts as the tokens of a well-known service do, and is long enough for one. */
bool has_token_shape(Span word);

/* The line of base64 that starts at AT, as in a key's PEM file; empty if there is none. */
Span base64_line_at(const char *at);
