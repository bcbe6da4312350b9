/* The projects and targets of CMake's build trees, from the files that its Makefile and Ninja generators
 * write. */
#pragma once

#include "profile/build.h"

typedef struct CMakeTrees CMakeTrees;

/* Names are kept in FACTS. */
CMakeTrees *cmake_trees_new(Facts *facts);
void cmake_trees_free(CMakeTrees *trees);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CMakeTrees, cmake_trees_free)

/* Reads the tree whose top is DIRECTORY, and returns its source directory; NULL if there is no such tree. A
 * tree must come before those inside it. */
const char *cmake_trees_add(CMakeTrees *trees, const char *directory);

/* Sets the job's project and target, as far as they are known. All trees must have been added. */
void cmake_trees_assign(CMakeTrees *trees, Job *job);
