/* How a program makes a system call on x86-64. */
#pragma once

#include "binary/x86/decoder.h"

enum { SYSTEM_CALL_NUMBER = RAX, SYSTEM_CALL_THIRD_ARGUMENT = RDX }; /* registers */
