/* One pass over the words of a text. A secret is known by its shape (ghp_…), by its place (in a URL, after
 * curl's -u) or by the name in front of it (--password, API_KEY=, Authorization:, password = "…").
 *
 * In a program only constants can be secrets. Its strings and comments are read as prose, where a name alone
 * proves less than in a command.
 *
 * The masked text overwrites the original behind the scan, so every rule looks only ahead. The text ends with
 * a NUL, which stops them all. */
#include "format/secrets.h"

#include <string.h>

#include "format/secret_words.h"

enum { STARS = 3, LONGEST_USER_NAME = 19, LONGEST_USER_INFO = 4096, LONGEST_LOGIN = 256, LONGEST_PEM = 8192 };

#define SHELL_DELIMITERS " \t\r\n'\"`;&|<>)"

typedef enum { TOOL_OTHER, TOOL_CURL, TOOL_MYSQL, TOOL_LOGIN } Tool;

typedef struct {
    const char *end;
    SecretsSyntax syntax;
    char before;       /* the byte in front of the word */
    char quote;        /* the one that is open, or 0 */
    bool leads;        /* the word starts an argument or a quoted string that is no script */
    bool after_dash_c; /* a script comes next */
    bool in_url;
    bool in_comment; /* of a program */
    bool continues;  /* a string that comes next is joined to one with a secret */
    Tool tool;
} Scan;

static const Span NOTHING;

/* Outside of a program's strings and comments. */
static bool is_in_code(const Scan *scan)
{
    return scan->syntax == SECRETS_IN_SOURCE && !scan->quote && !scan->in_comment;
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
static const char *closing_quote(const Scan *scan, const char *at, char quote)
{
    for (; *at && (*at != '\n' || scan->syntax == SECRETS_IN_COMMAND); at++) {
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

/* What is between the quotes that open at AT. Within other quotes, they may be escaped. */
static Span quoted_at(const Scan *scan, const char *at)
{
    static const char marks[][6] = {"'\\''", "'\"'\"'", "\"\"\"", "'''"};
    const char *quote = skip(at, "\\");

    if (!is_one_of(*quote, "'\"") || quote - at > 3)
        return NOTHING;
    if (quote > at)
        return (Span){quote + 1, skip_until(quote + 1, (char[]){'\\', '\n', *quote, 0})};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        if (!text_starts_with(at, marks[i]))
            continue;

        Span text = {at + strlen(marks[i]), at + strlen(marks[i])};

        while (*text.end && !text_starts_with(text.end, marks[i]))
            text.end++;
        return text;
    }
    return *at == scan->quote ? NOTHING : (Span){at + 1, closing_quote(scan, at + 1, *at)};
}

/* A value that FILLS its argument, or its quotes, may hold any character. */
static Span value_at(const Scan *scan, const char *at, bool fills)
{
    const char *end = at;

    if (fills)
        return (Span){at, scan->quote ? closing_quote(scan, at, scan->quote) : at + strlen(at)};

    const Span quoted = quoted_at(scan, at);

    if (quoted.start)
        return quoted;
    while (*end && !is_one_of(*end, SHELL_DELIMITERS))
        end += *end == '\\' && end[1] ? 2 : 1;
    return (Span){at, end};
}

/* VALUE, if it is a secret when a name of that SECRECY is given it. */
static Span judge(const Scan *scan, Secrecy secrecy, Span value)
{
    if (secrecy == NAME_HARMLESS || !span_size(value) || value_is_placeholder(value))
        return NOTHING;
    if (secrecy == NAME_SECRET)
        return value;
    if (secrecy == NAME_COMMON || scan->syntax != SECRETS_IN_COMMAND)
        return value_looks_random(value) ? value : NOTHING;
    return value_is_ordinary(value) ? NOTHING : value;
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

/* Secrets by their place */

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

/* Whoever knows the path of a webhook can post to it. WORD is a host, or a part of a path. */
static Span after_webhook(const Scan *scan, Span word)
{
    const bool is_host =
        text_starts_with(word.start, "hooks.") || span_is_among(word, "api.telegram.org hc-ping.com");

    if (!is_host && !(scan->in_url && span_is_among(word, "hooks webhook webhooks webhookb2")))
        return NOTHING;

    const Span path = {word.end + 1, skip_until(word.end, SHELL_DELIMITERS "\\")};

    return is_host || *word.start == 'w' || value_looks_random(path) ? path : NOTHING;
}

/* Whether what follows an @ is a version, a branch or a file: hdf5/mpi@1.14, a/b@main, obj/app@exe/main.o. */
static bool is_no_host(const char *at)
{
    const Span host = word_at(at);
    const char *end = skip_until(at, SHELL_DELIMITERS "?"), *last_dot = end;

    if (text_starts_with(at, "//") || *at == '(')
        return false;
    while (last_dot > at && *last_dot != '.')
        last_dot--;
    if (is_digit(at[*at == 'v']))
        return skip(at, "0123456789.") < at + strlen("10.0.0.1");
    return !span_size(host) || span_is_among(host, "sha256 main master develop latest head exe sta sha") ||
           (last_dot > host.end && end - last_dot <= (ptrdiff_t)strlen(".json"));
}

/* A database's login without a scheme: user:password@tcp(host)/name, and Oracle's user/password@host. */
static Span in_login(const Scan *scan, Span user)
{
    const char *start = user.end + 1, *at_sign = NULL;

    if ((scan->before && !is_one_of(scan->before, " \t\n'\"=:")) || scan->in_url || *start == '/' ||
        !is_alphanumeric(*user.start) || span_is_among(user, "mailto jdbc oracle thin"))
        return NOTHING;
    for (const char *at = start; *at && !is_one_of(*at, " \t\n'\"") && at < start + LONGEST_LOGIN; at++) {
        if (*at == '@')
            at_sign = at;
        else if (*at == '/' && *user.end == '/')
            break;
    }
    if (!at_sign || is_no_host(at_sign + 1))
        return NOTHING;

    const Span password = {start, at_sign};
    const bool is_version = skip(start, "0123456789.") == at_sign && span_find(password, '.');

    return is_version ? NOTHING : password;
}

/* Up to its last line. Where code comes first, or nothing, up to the end of its string. */
static Span in_pem_block(const Scan *scan, Span begin)
{
    const char *start = begin.end + 1;

    for (const char *at = start; *at && !is_one_of(*at, ";(") && at < start + LONGEST_PEM; at++)
        if (text_starts_with(at, "-----END"))
            return (Span){start, at};
    return (Span){start, closing_quote(scan, start, scan->quote)};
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

    const char *colon = login.start ? span_find(login, ':') : NULL;

    if (!colon)
        return NOTHING;
    return (Span){colon + 1 == login.end ? login.start : colon + 1, login.end};
}

/* Secrets by their name */

/* In NAME=VALUE, and CMake's NAME:TYPE=VALUE. */
static Span after_equals_sign(const Scan *scan, Span name, const char *sign)
{
    const bool is_signature = is_one_of(scan->before, "?&") &&
                              span_is_among(name, "key sig signature x-amz-signature x-goog-signature");
    const Secrecy secrecy = is_signature ? NAME_SECRET : name_secrecy(name);

    if (secrecy == NAME_HARMLESS || (span_is_among(name, "pwd") && sign[1] == '/'))
        return NOTHING;
    return judge(scan, secrecy, value_at(scan, sign + 1, scan->leads));
}

/* In a header, YAML or JSON. */
static Span after_colon(const Scan *scan, Span name, const char *colon)
{
    const bool is_header = colon == name.end;
    Secrecy secrecy = colon[1] == ':' ? NAME_HARMLESS : name_secrecy(name);

    if (secrecy == NAME_HARMLESS || (secrecy == NAME_AMBIGUOUS && span_find(name, '.')))
        return NOTHING;
    if (secrecy == NAME_SECRET && is_header && scan->syntax != SECRETS_IN_COMMAND)
        secrecy = NAME_TOKEN; /* "password: too short" */

    const char *at = skip(colon + 1, " \t");
    const Span scheme = word_at(at);

    if (*scheme.end == ' ' && span_is_among(scheme, "bearer basic token digest negotiate apikey"))
        at = skip(scheme.end, " ");
    return judge(scan, secrecy,
                 value_at(is_header ? scan : &(Scan){.syntax = scan->syntax}, at, is_header && scan->leads));
}

static Span after_blank(const Scan *scan, Span name)
{
    const char *next = skip(name.end, " \t");

    /* As in a file of settings. `password = input()` is code. */
    if (text_starts_with(next, "= ")) {
        const Span value = value_at(scan, skip(next + 1, " "), false);
        const Secrecy secrecy = span_find(value, '(') ? NAME_HARMLESS : name_secrecy(name);

        return secrecy == NAME_HARMLESS ? NOTHING
                                        : judge(scan, secrecy == NAME_SECRET ? secrecy : NAME_COMMON, value);
    }

    const Secrecy secrecy = option_secrecy(name);
    const Span value = secrecy == NAME_HARMLESS ? NOTHING : value_after(scan, name);

    return value.start && secrecy < NAME_TOKEN && *value.start == '-' ? NOTHING : judge(scan, secrecy, value);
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
    return !*next || is_one_of(*next, " \t") ? after_blank(scan, name) : NOTHING;
}

/* Secrets in the constants of a program, which may be an argument too: python -c "password = '…'" */

/* Steps over what may stand between a name and its =: `[16]`, `: &str`, ` string`. */
static const char *skip_type(const char *at)
{
    if (*at == '[' && *word_at(at + 1).end == ']')
        at = word_at(at + 1).end + 1;

    const char *type = skip(at + (*at == ':'), " &");
    const char *after = skip(word_at(type).end, " ");

    return (*at == ':' || text_starts_with(type, "string ")) && *after == '=' ? after : at;
}

/* A string, with a prefix such as u8 or in a call that only copies it. */
static Span string_at(const Scan *scan, const char *at)
{
    const Span prefix = word_at(at += text_starts_with(at, "std::") ? strlen("std::") : *at == '{');

    if (*prefix.end == '(' && span_is_among(prefix, "string strdup"))
        at = prefix.end + 1;
    else if (span_is_among(prefix, "b l r u u8"))
        at = prefix.end;
    return quoted_at(scan, at);
}

/* A long number, or a list of numbers in braces. */
static Span numbers_at(const char *at)
{
    enum { SHORTEST = 6 };
    const Span numbers = *at == '{'
                             ? (Span){skip(at + 1, " \t\n"), skip(at + 1, "0123456789abcdefABCDEFx, \t\n")}
                             : word_at(at);

    return is_digit(*numbers.start) && span_size(numbers) >= SHORTEST ? numbers : NOTHING;
}

/* NAME is assigned the constant, is compared with it, or is its neighbour in a call. */
static Span in_constant(const Scan *scan, Span name)
{
    enum { SHORTEST_TOKEN = 6 };
    const bool is_quoted = scan->quote && scan->before == scan->quote && *name.end == scan->quote;
    const Scan outside = {.syntax = scan->syntax, .quote = is_quoted ? 0 : scan->quote};
    const char *link = skip(is_quoted ? skip(name.end + 1, "]") : skip_type(name.end), " \t");
    const Span sign = {link, skip(link, "=:!,(")};
    const bool is_definition = !span_size(sign) && (link > name.end || *link == '{') && is_in_code(scan);
    const bool assigns = is_definition || span_is_among(sign, "= := :");
    const char *at = skip(sign.end, span_size(sign) || is_definition ? " \t\n\\" : "");

    if (at > sign.end && at[-1] == '\\')
        at = skip(sign.end, " \t");
    if (at == name.end && !is_definition)
        return NOTHING;

    const Span string = string_at(&outside, at);
    const Span value = string.start || !assigns || !is_in_code(scan) ? string : numbers_at(at);
    const Secrecy secrecy = span_size(value) ? name_secrecy(name) : NAME_HARMLESS;

    if (secrecy == NAME_HARMLESS || value_is_placeholder(value) || (!assigns && span_find(value, ' ')))
        return NOTHING;
    if (secrecy == NAME_SECRET && span_size(sign) + is_definition > 0)
        return value;
    if (!string.start || (secrecy == NAME_COMMON && !assigns))
        return NOTHING;
    if (secrecy == NAME_TOKEN && assigns && span_size(value) >= SHORTEST_TOKEN)
        return value;
    return value_looks_random(value) ? value : NOTHING;
}

static Span secret_at(const Scan *scan, Span word)
{
    Span secret = NOTHING;

    if (text_starts_with(word.end, "://"))
        return in_url(word);
    if (has_token_shape(word))
        return word;
    if (text_starts_with(word.start, "-----BEGIN "))
        return in_pem_block(scan, word);
    if (scan->syntax == SECRETS_IN_SOURCE && is_one_of(scan->before, "\n\"'"))
        secret = base64_line_at(word.start);
    if (!secret.start && *word.end == '/')
        secret = after_webhook(scan, word);
    if (!secret.start && scan->tool != TOOL_OTHER && *word.start == '-' && span_size(word) > 1)
        secret = after_tool_option(scan, word);
    if (secret.start || scan->before == '/')
        return secret;
    if (!is_in_code(scan))
        secret = after_name(scan, word);

    /* `password: str = "…"` is no header. */
    const bool may_be_constant = (!secret.start || *word.end == ':') && *word.start != '-';
    const Span constant = may_be_constant ? in_constant(scan, word) : NOTHING;

    if (constant.start || secret.start)
        return constant.start ? constant : secret;
    return is_one_of(*word.end, ":/") && !is_in_code(scan) ? in_login(scan, word) : NOTHING;
}

/* The scan */

static void pass_word(Scan *scan, Span word)
{
    scan->after_dash_c = *word.start == '-' && span_size(word) <= 4 && word.end[-1] == 'c';
    scan->leads = scan->continues = false;
    scan->in_url |= text_starts_with(word.end, "://");
    if (*word.end && *word.end != ' ')
        return;
    if (span_is_among(word, "curl"))
        scan->tool = TOOL_CURL;
    else if (span_is_among(word, "mysql mysqldump mysqladmin mariadb"))
        scan->tool = TOOL_MYSQL;
    else if (span_is_among(word, "login sshpass twine") && scan->tool == TOOL_OTHER)
        scan->tool = TOOL_LOGIN;
}

/* Whatever a language takes for the start of a comment counts, up to the end of the line. */
static void pass_source_byte(Scan *scan, const char *at)
{
    if (*at == '\n') {
        const char *next = skip(at + 1, " \t");

        scan->quote = 0;
        scan->tool = TOOL_OTHER;
        scan->in_comment = *next == '*' && *skip(next, "*") == ' ';
    } else if (!scan->quote) {
        scan->in_comment |= (*at == '/' && is_one_of(at[1], "/*")) || (is_one_of(*at, "#!") && at[1] == ' ');
        scan->in_comment &= !text_starts_with(at, "*/");
        scan->continues &= is_one_of(*at, " \t\\+\"");
    }
}

static void pass_byte(Scan *scan, const char *at)
{
    const char byte = *at;
    const bool is_quote = (byte == '\'' || byte == '"') && scan->before != '\\';

    if (scan->syntax == SECRETS_IN_SOURCE)
        pass_source_byte(scan, at);
    scan->leads = false;
    scan->in_url &= byte > ' ' && !is_quote;
    if (!byte || (is_quote && !scan->quote)) {
        scan->quote = byte;
        scan->leads = !scan->after_dash_c && scan->syntax == SECRETS_IN_COMMAND;
    } else if (is_quote && byte == scan->quote) {
        scan->quote = 0;
    } else if (!scan->quote && scan->before == ' ' && is_one_of(byte, ";&|")) {
        scan->tool = TOOL_OTHER;
    }
    scan->before = byte;
}

/* Returns the end of what it wrote. */
static char *put_stars(const Scan *scan, Span secret, char *out)
{
    int stars = 0;

    for (const char *at = secret.start; at < secret.end; at++) {
        if (*at == '\n' && scan->syntax == SECRETS_IN_SOURCE) {
            *out++ = '\n';
            stars = 0;
        } else if (stars < STARS) {
            *out++ = '*';
            stars++;
        }
    }
    return out;
}

static size_t mask(char *text, size_t size, SecretsSyntax syntax, bool is_split)
{
    Scan scan = {.end = text + size, .syntax = syntax, .leads = is_split};
    char *out = text;

    for (const char *at = text; at < scan.end;) {
        const Span word = word_at(at);
        const bool is_joined = scan.continues && !scan.quote && *at == '"';

        if (!span_size(word) && !is_joined) {
            pass_byte(&scan, at);
            *out++ = *at++;
            continue;
        }

        const Span secret = is_joined ? quoted_at(&scan, at) : secret_at(&scan, word);

        if (!is_joined)
            pass_word(&scan, word);
        for (const char *kept = span_size(secret) ? secret.start : word.end + is_joined; at < kept;
             *out++ = *at++)
            if (at >= word.end)
                pass_byte(&scan, at);
        out = put_stars(&scan, secret, out);
        at += span_size(secret);
        scan.before = out[-1];
        scan.leads = false;
        scan.continues = syntax == SECRETS_IN_SOURCE && span_size(secret) && *at == '"';
    }
    return (size_t)(out - text);
}

void secrets_mask_text(char *text, SecretsSyntax syntax)
{
    mask(text, strlen(text) + 1, syntax, false);
}

size_t secrets_mask_arguments(char *arguments, size_t size)
{
    return mask(arguments, size, SECRETS_IN_COMMAND, true);
}
