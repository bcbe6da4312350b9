#include "record/replay/board.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "record/procfs.h"

enum { SECOND_NS = 1000000000, FILLING_NS = 10000000 };

/* The file has all its pages and cannot shrink, so that no store of an agent raises SIGBUS. */
bool board_open(OwnBoard *board, GError **error)
{
    const uint64_t key = (uint64_t)g_random_int() << 31 | g_random_int() | 1;
    g_autofree char *name = g_strdup_printf(BOARD_NAME_PREFIX "%" G_GUINT64_FORMAT, key);
    const int file = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *shared = MAP_FAILED;

    *board = (OwnBoard){NULL, file, key};
    if (file >= 0 && ftruncate(file, sizeof(Board)) == 0 && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        shared = mmap(NULL, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED)
        return fail_errno(error, "cannot make memory to share with the program");
    madvise(shared, sizeof(Board), MADV_DONTDUMP);
    madvise(shared, sizeof(Board), MADV_DONTFORK);
    board->shared = memset(shared, 0, sizeof(Board));
    board->shared->key = key;
    return true;
}

void board_close(OwnBoard *board)
{
    if (board->shared)
        munmap(board->shared, sizeof(Board));
    if (board->file >= 0)
        close(board->file);
}

unsigned board_take_samples(OwnBoard *board, BoardSample samples[BOARD_SAMPLES])
{
    Board *shared = board->shared;
    unsigned count = 0;

    for (int i = 0; i < BOARD_SAMPLES; i++) {
        if (__atomic_load_n(&shared->slots[i].state, __ATOMIC_ACQUIRE) == SLOT_FULL) {
            samples[count++] = shared->slots[i].sample;
            __atomic_store_n(&shared->slots[i].state, SLOT_FREE, __ATOMIC_RELEASE);
        }
    }
    __atomic_store_n(&shared->slots_used, 0, __ATOMIC_RELEASE);
    return count;
}

void board_post(OwnBoard *board)
{
    board->order = order_in_phase(board->order + ORDER_PHASES, ORDER_OPEN);
    __atomic_store_n(&board->shared->order.state, board->order, __ATOMIC_SEQ_CST);
}

static void await_change(OwnBoard *board, uint32_t from, int64_t timeout_ns)
{
    syscall(SYS_futex, &board->shared->order.state, FUTEX_WAIT, from,
            &(struct timespec){timeout_ns / SECOND_NS, timeout_ns % SECOND_NS});
}

/* Returns the phase that it found. */
static OrderPhase advance(OwnBoard *board, OrderPhase from, OrderPhase to)
{
    uint32_t state = order_in_phase(board->order, from);

    __atomic_compare_exchange_n(&board->shared->order.state, &state, order_in_phase(state, to), false,
                                __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return order_phase(state);
}

OrderPhase board_await(OwnBoard *board, int64_t timeout_ns)
{
    const bool is_posted = order_phase(board->order) == ORDER_OPEN;

    if (!is_posted)
        __atomic_store_n(&board->shared->order.state, board->order, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&board->is_stopped, __ATOMIC_SEQ_CST))
        await_change(board, board->order, timeout_ns);
    board->order = order_in_phase(board->order, ORDER_NONE);
    if (!is_posted || advance(board, ORDER_OPEN, ORDER_NONE) == ORDER_OPEN)
        return ORDER_NONE;
    await_change(board, order_in_phase(board->order, ORDER_FILLING), FILLING_NS);
    if (advance(board, ORDER_FILLING, ORDER_NONE) == ORDER_HELD)
        return ORDER_HELD;
    return __atomic_load_n(&board->is_stopped, __ATOMIC_SEQ_CST) ? ORDER_NONE : ORDER_EXPIRED;
}

static void wake(OwnBoard *board)
{
    syscall(SYS_futex, &board->shared->order.state, FUTEX_WAKE, INT_MAX);
}

bool board_release(OwnBoard *board)
{
    const bool was_held = advance(board, ORDER_HELD, ORDER_RELEASED) == ORDER_HELD;

    wake(board);
    return was_held;
}

/* The state changes too, or the service could fall asleep just after its look at the flag. */
void board_stop(OwnBoard *board)
{
    __atomic_store_n(&board->is_stopped, true, __ATOMIC_SEQ_CST);
    __atomic_store_n(&board->shared->order.state, ORDER_EXPIRED, __ATOMIC_SEQ_CST);
    wake(board);
}

/* The key shows that the number has not passed to another process, nor the process to another program. */
int board_open_memory(const OwnBoard *board, const BoardSample *sample)
{
    const int memory = open(procfs_path((pid_t)sample->pid, "mem").text, O_RDONLY | O_CLOEXEC);
    uint64_t key = 0;

    if (memory < 0 || (pread(memory, &key, sizeof key, (off_t)sample->board) > 0 && key == board->key))
        return memory;
    close(memory);
    errno = ESRCH;
    return -1;
}
