/* What hotloop knows of libraries, functions and programs by their names. */
#pragma once

#include "model/run/category.h"

typedef enum {
    CODE_PROGRAM, /* the executable, JIT code, and any library that no rule knows */
    CODE_RUNTIME, /* has a category, which also takes the time of the services that it calls */
    CODE_SERVICE, /* works for its caller: libc, the loader, a language's library, an allocator */
} CodeKind;

typedef struct {
    CodeKind kind;
    Category category; /* of a service: where no rule knows the function */
} CodeClass;

typedef struct Rules Rules;

Rules *rules_new(void);
void rules_free(Rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rules, rules_free)

CodeClass rules_classify_module(const Rules *rules, const Module *module);

/* Finds the runtimes and services that are linked statically into the program. SYMBOL may be NULL. */
CodeClass rules_classify_symbol(const Rules *rules, const char *symbol);

/* The category of a service's function: IO, Memory, String, Pthread, Math, System, or else FALLBACK. SYMBOL
 * may be NULL. */
Category rules_service_category(const Rules *rules, const char *symbol, Category fallback);

/* Whether MODULE implements the MPI interface. Launchers hold only the libraries beneath that. */
bool rules_is_mpi_interface(const Rules *rules, const Module *module);

/* Whether EXECUTABLE, a path or NULL, is one of the programs that start ranks. */
bool rules_is_daemon(const Rules *rules, const char *executable);
