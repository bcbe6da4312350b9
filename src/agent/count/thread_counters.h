/* Gives each new thread a block of counters. A thread inherits the counter base of its creator, who so
 * switches to the new block for the moment. */
#pragma once

#include <pthread.h>

typedef __typeof__(pthread_create) CreateThread;

/* Calls CREATE so that the new thread has a block of its own from its first instruction to its last. */
int thread_counters_create_thread(CreateThread *create, pthread_t *id, const pthread_attr_t *attributes,
                                  void *(*routine)(void *), void *argument);
