/* Finds, for a job, the statement of a build file that it carried out: by its output, else by its command. */
#pragma once

#include "profile/build.h"

typedef struct Recipes Recipes;

Recipes *recipes_new(void);
void recipes_free(Recipes *recipes);

/* RECIPE, which stays the caller's, makes PATH or runs the shell's LINE in the absolute DIRECTORY. */
void recipes_add_output(Recipes *recipes, const char *directory, const char *path, void *recipe);
void recipes_add_command(Recipes *recipes, const char *directory, const char *line, void *recipe);

/* NULL if none fits, or if several fit equally. */
void *recipes_find(const Recipes *recipes, const Job *job);
