/* Symbols as their authors wrote them. */
#pragma once

/* The readable form of a C++, Fortran or Rust symbol, or a copy of any other. The caller frees it. */
char *demangle(const char *symbol);
