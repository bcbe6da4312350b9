/* One pass over the words of a command. A secret is known by its shape (ghp_…), by its place (in a URL, after
 * curl's -u) or by the name in front of it (--password, API_KEY=, Authorization:).
 *
 * The masked text overwrites the original behind the scan, so every rule looks only ahead. The text ends with
 * a NUL, which stops them all. */
#include "format/secrets.h"

#include <string.h>

#include "format/secret_words.h"

enum { STARS = 3, LONGEST_USER_NAME = 19, LONGEST_USER_INFO = 4096 };

#define SHELL_DELIMITERS " \t\r\n'\"`;&|<>)"

typedef enum { TOOL_OTHER, TOOL_CURL, TOOL_MYSQL, TOOL_LOGIN } Tool;

typedef struct {
    const char *end;
    char before;       /* the byte in front of the word */
    char quote;        /* the one that is open, or 0 */
    bool leads;        /* the word starts an argument or a quoted string that is no script */
    bool after_dash_c; /* a script comes next */
    Tool tool;
} Scan;

static const Span NOTHING;

static bool is_one_of(char c, const char *set)
{
    while (*set && *set != c)
        set++;
    return *set;
}

static const char *skip(const char *at, const char *set)
{
    while (is_one_of(*at, set))
        at++;
    return at;
}

static const char *skip_until(const char *at, const char *set)
{
    while (*at && !is_one_of(*at, set))
        at++;
    return at;
}

static Span word_at(const char *at)
{
    Span word = {at, at};

    while (is_alphanumeric(*word.end) || *word.end == '_' || *word.end == '-' || *word.end == '.')
        word.end++;
    return word;
}

/* Values */

/* Steps over escaped quotes, and over the two ways to put ' between single quotes. */
static const char *closing_quote(const char *at, char quote)
{
    for (; *at; at++) {
        if (text_starts_with(at, "'\\''"))
            at += 3;
        else if (text_starts_with(at, "'\"'\"'"))
            at += 4;
        else if (*at == '\\' && quote == '"' && at[1])
            at++;
        else if (*at == quote)
            break;
    }
    return at;
}

/* A value that FILLS its argument, or its quotes, may hold any character. */
static Span value_at(const Scan *scan, const char *at, bool fills)
{
    const char *end = at;

    if (fills)
        return (Span){at, scan->quote ? closing_quote(at, scan->quote) : at + strlen(at)};
    if (text_starts_with(at, "\\\""))
        return (Span){at + 2, skip_until(at + 2, "\\")};
    if (is_one_of(*at, "'\"") && *at != scan->quote)
        return (Span){at + 1, closing_quote(at + 1, *at)};
    while (*end && !is_one_of(*end, SHELL_DELIMITERS))
        end += *end == '\\' && end[1] ? 2 : 1;
    return (Span){at, end};
}

/* The argument or the word after OPTION, unless that is another option. */
static Span value_after(const Scan *scan, Span option)
{
    const bool is_next_argument = !*option.end && option.end + 1 < scan->end;
    const char *at = is_next_argument ? option.end + 1 : skip(option.end, " \t");

    if (at == option.end || text_starts_with(at, "--"))
        return NOTHING;
    return value_at(scan, at, is_next_argument && !scan->quote);
}

static const char *find(Span span, char wanted)
{
    while (span.start < span.end && *span.start != wanted)
        span.start++;
    return span.start < span.end ? span.start : NULL;
}

/* Rules */

/* In scheme://user:password@host. People leave / and @ in a password unescaped, and put tokens for users. */
static Span in_url(Span scheme)
{
    const char *start = scheme.end + strlen("://"), *colon = NULL, *at_sign = NULL;

    for (const char *at = start; *at && !is_one_of(*at, " \t\n\"") && at < start + LONGEST_USER_INFO; at++) {
        if (*at == ':' && !colon && !at_sign)
            colon = at;
        else if (*at == '@')
            at_sign = at;
        else if (is_one_of(*at, "/?#[") && (at_sign || !colon || skip(colon + 1, "0123456789") == at))
            break;
    }
    if (!at_sign)
        return NOTHING;
    if ((colon ? colon : at_sign) - start > LONGEST_USER_NAME || (colon && colon + 1 == at_sign))
        return (Span){start, at_sign};
    return colon ? (Span){colon + 1, at_sign} : NOTHING;
}

static Span after_tool_option(const Scan *scan, Span option)
{
    const Span attached = {option.start + 2, option.start + 2};

    if (scan->tool == TOOL_MYSQL && text_starts_with(option.start, "-p"))
        return value_at(scan, attached.start, scan->leads);
    if (scan->tool == TOOL_LOGIN && text_starts_with(option.start, "-p"))
        return option.end == attached.end ? value_after(scan, option)
                                          : value_at(scan, attached.start, scan->leads);
    if (scan->tool != TOOL_CURL)
        return NOTHING;

    Span login = NOTHING;

    if (span_is_among(option, "--user --proxy-user") || (option.start[1] != '-' && option.end[-1] == 'u'))
        login = *option.end == '=' ? value_at(scan, option.end + 1, scan->leads) : value_after(scan, option);
    if (!login.start && text_starts_with(option.start, "-u"))
        login = value_at(scan, attached.start, scan->leads);

    const char *colon = login.start ? find(login, ':') : NULL;

    if (!colon)
        return NOTHING;
    return (Span){colon + 1 == login.end ? login.start : colon + 1, login.end};
}

/* In NAME=VALUE, and CMake's NAME:TYPE=VALUE. */
static Span after_equals_sign(const Scan *scan, Span name, const char *sign)
{
    const bool in_query = is_one_of(scan->before, "?&");

    if (!(in_query && span_is_among(name, "key sig signature x-amz-signature x-goog-signature")) &&
        name_secrecy(name) == NAME_HARMLESS)
        return NOTHING;

    const Span value = value_at(scan, sign + 1, scan->leads);

    if (span_is_among(value, "0 1 on off true false yes no") ||
        (span_is_among(name, "pwd") && sign[1] == '/'))
        return NOTHING;
    return value;
}

/* In a header, YAML or JSON. */
static Span after_colon(const Scan *scan, Span name, const char *colon)
{
    if (colon[1] == ':' || name_secrecy(name) != NAME_SECRET)
        return NOTHING;

    const bool is_header = colon == name.end;
    const char *at = skip(colon + 1, " \t");
    const Span scheme = word_at(at);

    if (*scheme.end == ' ' && span_is_among(scheme, "bearer basic token digest negotiate apikey"))
        at = skip(scheme.end, " ");
    return value_at(is_header ? scan : &(Scan){0}, at, is_header && scan->leads);
}

static Span after_name(const Scan *scan, Span name)
{
    const char *next = name.end;

    if (*next == '=')
        return after_equals_sign(scan, name, next);
    if (*next == ':') {
        const Span type = word_at(next + 1);

        if (*type.end == '=' && span_is_among(type, "string internal uninitialized bool path filepath"))
            return span_is_among(type, "bool path filepath") ? NOTHING
                                                             : after_equals_sign(scan, name, type.end);
        return after_colon(scan, name, next);
    }
    if (is_one_of(*next, "\\'\"")) {
        next += 1 + text_starts_with(next, "\\\"");
        return *next == ':' ? after_colon(scan, name, next) : NOTHING;
    }
    return announces_secret(name) ? value_after(scan, name) : NOTHING;
}

static Span secret_at(const Scan *scan, Span word)
{
    Span secret = NOTHING;

    if (text_starts_with(word.end, "://"))
        return in_url(word);
    if (has_token_shape(word))
        return word;
    if (text_starts_with(word.start, "-----BEGIN "))
        return (Span){word.end + 1,
                      scan->quote ? closing_quote(word.end, scan->quote) : skip_until(word.end, "")};
    if (scan->tool != TOOL_OTHER && *word.start == '-' && span_size(word) > 1)
        secret = after_tool_option(scan, word);
    return secret.start || scan->before == '/' ? secret : after_name(scan, word);
}

/* The scan */

static void pass_word(Scan *scan, Span word)
{
    scan->after_dash_c = *word.start == '-' && span_size(word) <= 4 && word.end[-1] == 'c';
    scan->leads = false;
    if (*word.end && *word.end != ' ')
        return;
    if (span_is_among(word, "curl"))
        scan->tool = TOOL_CURL;
    else if (span_is_among(word, "mysql mysqldump mysqladmin mariadb"))
        scan->tool = TOOL_MYSQL;
    else if (span_is_among(word, "login sshpass twine") && scan->tool == TOOL_OTHER)
        scan->tool = TOOL_LOGIN;
}

static void pass_byte(Scan *scan, char byte)
{
    const bool is_quote = (byte == '\'' || byte == '"') && scan->before != '\\';

    scan->leads = false;
    if (!byte || (is_quote && !scan->quote)) {
        scan->quote = byte;
        scan->leads = !scan->after_dash_c;
    } else if (is_quote && byte == scan->quote) {
        scan->quote = 0;
    } else if (!scan->quote && scan->before == ' ' && is_one_of(byte, ";&|")) {
        scan->tool = TOOL_OTHER;
    }
    scan->before = byte;
}

static size_t mask(char *text, size_t size, bool is_split)
{
    Scan scan = {.end = text + size, .leads = is_split};
    char *out = text;

    for (const char *at = text; at < scan.end;) {
        const Span word = word_at(at);

        if (!span_size(word)) {
            pass_byte(&scan, *at);
            *out++ = *at++;
            continue;
        }

        const Span secret = secret_at(&scan, word);

        pass_word(&scan, word);
        for (const char *kept = span_size(secret) ? secret.start : word.end; at < kept; *out++ = *at++)
            if (at >= word.end)
                pass_byte(&scan, *at);
        for (size_t i = 0; i < span_size(secret) && i < STARS; i++)
            *out++ = '*';
        at += span_size(secret);
        scan.before = out[-1];
        scan.leads = false;
    }
    return (size_t)(out - text);
}

void secrets_mask(char *text)
{
    mask(text, strlen(text) + 1, false);
}

size_t secrets_mask_arguments(char *arguments, size_t size)
{
    return mask(arguments, size, true);
}
