/* The command keeps the real terminal, so we never learn where its cursor is. The bottom row is therefore
 * taken out of the scrolling hotspot, where no output of the command can reach it.
 *
 * That hotspot must be reset however hotloop ends. So a process of its own, the painter, does all the
 * writing, and cleans up when its socket closes. It has a process group to itself, which neither Ctrl-C,
 * Ctrl-Z nor `kill -9 %1` reaches; and a terminal that is stopped with Ctrl-S holds up only the painter. */
#include "cli/status_line.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "cli/console.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"

/* Lets the whole screen scroll, and leaves at least one row below the cursor, all of them empty. It does not
 * erase the bottom row by its number: after a resize, the cursor may be there and our line elsewhere. */
#define CLEAR_BELOW SAVE_CURSOR "\033[r" RESTORE_CURSOR "\033D" SAVE_CURSOR "\r\033[J" RESTORE_CURSOR "\033[A"

enum { LONGEST_TEXT = 511, GLANCE_MS = 50, FEWEST_ROWS = 4, FEWEST_COLUMNS = 20 };

struct StatusLine {
    int socket;
};

typedef struct {
    pid_t command_group;
    char text[LONGEST_TEXT + 1]; /* empty if there is nothing to say */
    struct winsize window;       /* whose bottom row is ours; all zeros if none is */
    char *shown;                 /* or NULL */
} Painter;

/* The terminal's size, or zeros if it is not ours to draw on: the command is stopped or in the background, or
 * a pager or a menu has the screen. */
static struct winsize usable_window(const Painter *painter)
{
    struct winsize window;
    struct termios modes;

    if (tcgetpgrp(STDERR_FILENO) != painter->command_group || tcgetattr(STDERR_FILENO, &modes) ||
        !(modes.c_lflag & ICANON) || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) ||
        window.ws_row < FEWEST_ROWS || window.ws_col < FEWEST_COLUMNS)
        return (struct winsize){0};
    return window;
}

static char *describe(const char *words, int width)
{
    const Terminal terminal = console_terminal(stderr);
    g_autofree char *clean = terminal_clean(words, terminal.unicode);
    g_autofree char *text = g_strconcat("hotloop: ", clean, NULL);
    g_autofree char *fitted = terminal_cut(&terminal, text, width, false);

    return g_strconcat(terminal.colour ? "\033[0;" STYLE_FAINT "m" : "", fitted, NULL);
}

/* All in one write, which the kernel does not mix with another's. */
static void paint(Painter *painter, struct winsize window)
{
    const bool resized = window.ws_row != painter->window.ws_row || window.ws_col != painter->window.ws_col;
    char *text = window.ws_row ? describe(painter->text, window.ws_col - 1) : NULL;
    g_autoptr(GString) bytes = g_string_new(resized ? CLEAR_BELOW : "");

    if (text && (resized || g_strcmp0(text, painter->shown)))
        g_string_append_printf(bytes, SAVE_CURSOR "\033[1;%dr\033[%d;1H\033[0m%s\033[K" RESTORE_CURSOR,
                               window.ws_row - 1, window.ws_row, text);
    fputs(bytes->str, stderr);
    fflush(stderr);
    g_free(painter->shown);
    painter->shown = text;
    painter->window = window;
}

static void serve(int socket, pid_t command_group)
{
    static const int ignored[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTTOU};
    Painter painter = {.command_group = command_group};

    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        signal(ignored[i], SIG_IGN);
    while (poll(&(struct pollfd){socket, POLLIN}, 1, *painter.text ? GLANCE_MS : -1) <= 0 ||
           recv(socket, painter.text, LONGEST_TEXT, 0) > 0)
        paint(&painter, *painter.text ? usable_window(&painter) : (struct winsize){0});
    paint(&painter, (struct winsize){0});
}

/* As a grandchild, so that it is not taken for a process of the command. */
static void start_painter(const int ends[2])
{
    const pid_t command_group = getpgrp();
    const pid_t child = fork();

    if (child == 0) {
        close(ends[0]);
        if (setpgid(0, 0) == 0 && fork() == 0)
            serve(ends[1], command_group);
        _exit(0);
    }
    close(ends[1]);
    if (child > 0)
        waitpid(child, NULL, 0);
}

StatusLine *status_line_new(void)
{
    int ends[2];

    if (!console_takes_escapes(stderr) || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return NULL;

    StatusLine *line = g_new(StatusLine, 1);

    start_painter(ends);
    line->socket = ends[0];
    return line;
}

void status_line_show(StatusLine *line, const char *text)
{
    send(line->socket, text ? text : "", text ? strlen(text) + 1 : 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void status_line_free(StatusLine *line)
{
    enum { PATIENCE_MS = 5000 };

    if (!line)
        return;
    shutdown(line->socket, SHUT_WR);
    poll(&(struct pollfd){line->socket, POLLIN}, 1, PATIENCE_MS);
    close(line->socket);
    g_free(line);
}
