/* Messages that may carry a descriptor, on a SOCK_SEQPACKET socket. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* DESCRIPTOR may be -1. It raises no SIGPIPE. */
bool packet_send(int socket, const void *bytes, size_t size, int descriptor);

/* Returns as recv does. *DESCRIPTOR is the caller's to close, or -1. */
ssize_t packet_receive(int socket, void *bytes, size_t size, int *descriptor);
