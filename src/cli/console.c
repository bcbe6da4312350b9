/* Asks the environment what the terminal can do, and writes hotloop's own lines. */
#include "cli/console.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { DEFAULT_WIDTH = 80, NARROWEST = 20, WIDEST = 10000 };
enum { PROGRESS_DELAY_US = 1000000, PROGRESS_INTERVAL_US = 100000, PROGRESS_CELLS = 24 };

static const char *variable(const char *name)
{
    const char *value = g_getenv(name);

    return value && *value ? value : NULL;
}

/* By the locale's name, not by setlocale: a container or a compute node often lacks the locale that the
 * user's terminal is in. */
static bool locale_is_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *locale = variable(names[i]);

        if (locale)
            return strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8");
    }
    return false;
}

bool console_takes_escapes(FILE *stream)
{
    return isatty(fileno(stream)) && g_strcmp0(variable("TERM"), "dumb") != 0;
}

/* The device comes first, since an exported COLUMNS goes stale when the window is resized. */
static int width_of(FILE *stream)
{
    const char *columns = variable("COLUMNS");
    struct winsize window;
    gint64 width;

    if (ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 && window.ws_col)
        return MAX(window.ws_col, NARROWEST);
    if (columns && g_ascii_string_to_signed(columns, 10, 1, WIDEST, &width, NULL))
        return MAX((int)width, NARROWEST);
    return isatty(fileno(stream)) ? DEFAULT_WIDTH : 0;
}

Terminal console_terminal(FILE *stream)
{
    return (Terminal){
        .out = stream,
        .width = width_of(stream),
        .colour = console_takes_escapes(stream) && !variable("NO_COLOR"),
        .unicode = locale_is_utf8(),
    };
}

void console_complain(const char *format, ...)
{
    static const char prefix[] = "hotloop: ";
    const Terminal terminal = console_terminal(stderr);
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);

    for (char **line = lines; *line; line++) {
        fprintf(stderr, "%*s", (int)strlen(prefix), line == lines ? prefix : "");
        terminal_paragraph(&terminal, NULL, *line, (int)strlen(prefix));
    }
}

static void draw_progress(Progress *progress, const char *stage, double done)
{
    ProgressBar *bar = (ProgressBar *)progress;
    const int64_t now = g_get_monotonic_time();

    if (now < bar->next_us)
        return;

    const Terminal terminal = console_terminal(stderr);
    const double share = CLAMP(done, 0, 1);
    g_autoptr(GString) line = g_string_new("hotloop: ");

    for (int cell = 1; cell <= PROGRESS_CELLS; cell++) {
        bool full = cell <= share * PROGRESS_CELLS;

        g_string_append(line, terminal.unicode ? (full ? "█" : "░") : (full ? "#" : "."));
    }
    g_string_append_printf(line, " %3.0f%% %s", 100 * share, stage);

    g_autofree char *fitted = terminal_cut(&terminal, line->str, terminal.width - 1, false);

    fprintf(stderr, "\r%s\033[K", fitted);
    fflush(stderr);
    bar->drawn = true;
    bar->next_us = now + PROGRESS_INTERVAL_US;
}

ProgressBar progress_bar_start(void)
{
    return (ProgressBar){
        .progress = {draw_progress},
        .next_us = console_takes_escapes(stderr) ? g_get_monotonic_time() + PROGRESS_DELAY_US : INT64_MAX,
    };
}

void progress_bar_erase(ProgressBar *bar)
{
    if (bar->drawn) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
        bar->drawn = false;
    }
}
