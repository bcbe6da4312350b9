/* A process that is held at the start of a kernel, as the agent would hold a thread.
 *
 * It is the test program, run anew so that it has addresses of its own. */
#pragma once

#include "replay/sandbox.h"

/* A function, in which the label 0 marks where it is captured. */
#define KERNEL(name, body)                                                                             \
    extern const char name[];                                                                          \
    __asm__(".pushsection .text\n.p2align 6\n.type " #name "_function, @function\n" #name              \
            "_function:\n" body "\nret\n.size " #name "_function, . - " #name "_function\n.set " #name \
            ", 0b\n.fill 16, 1, 0xcc\n.popsection")

enum { DATA_WORDS = 1 << 20 };

/* The general registers that a kernel starts with, and its first two vector registers. */
typedef struct {
    void *rdi, *rsi;
    long rdx, rcx;
    double xmm0, xmm1;
} Arguments;

typedef struct {
    const char *start;                /* an instruction in a loop */
    Arguments (*prepare)(long *data); /* runs in the held process. DATA is zero, and begins a page */
} Kernel;

typedef struct {
    pid_t pid;
    int socket;
    CaptureRequest request;
    uint8_t extended[MAX_EXTENDED_SIZE];
} Held;

/* For main to call first: in the held process it does not return. */
void held_main(int argc, char **argv);

void held_start(Held *held, Kernel kernel);

/* Fails the test if the process's data have changed, or it has written anything. */
void held_end(Held *held);

/* The whole of a replay. The process is gone before it is measured. */
Measurement replay(Kernel kernel);

/* The address that this program's file gives to CODE. */
uint64_t file_address(const void *code);
