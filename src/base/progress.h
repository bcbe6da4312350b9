/* Tells whoever started a long job how far it is. The layers report; cli/ draws. */
#pragma once

typedef struct Progress Progress;

struct Progress {
    /* STAGE is a few words, such as "reading samples"; DONE runs from 0 to 1 within it. */
    void (*update)(Progress *self, const char *stage, double done);
};

/* PROGRESS may be NULL. Call from the thread that was given it. */
static inline void progress_update(Progress *progress, const char *stage, double done)
{
    if (progress)
        progress->update(progress, stage, done);
}
