/* What a comparison of teams needs of one profile. Places are told apart by their text. */
#pragma once

#include <jansson.h>

#include "findings/ledger/ledger.h"

enum part_kind {
    PART_REGION,
    PART_CONSTRUCT,
    PART_KINDS,
};

struct measured_part {
    json_t *place;
    char *region; /* a construct's */
    double wall_ns;
    double work_ns; /* thread time in the state work */
};

struct measured_run {
    char *path;
    char *command;
    unsigned threads; /* 1 also if it opened no region, as many do not with one thread */
    unsigned processes;
    double wall_ns;
    double useful_ns;
    GArray *losses;                /* struct loss, without what is counted as work here */
    GHashTable *parts[PART_KINDS]; /* a place's text -> struct measured_part */

    /* Thread time that no loss accounts for, with that at shared cache lines. */
    double work_ns;
    GHashTable *construct_work; /* a place's text -> double */
    GHashTable *line_work;      /* the same for "CONSTRUCT\nLINE" */
};

/* A profile, with all that is derived from it. */
struct analysis {
    struct profile *profile;
    struct selection *selection;
    struct summary *summary;
};

/* Fails unless the profile is of a whole run that succeeded. Free with analysis_free(). */
struct analysis *analysis_read(const char *path, GError **error);
void analysis_free(struct analysis *analysis);
typedef struct analysis Analysis;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

struct measured_run *measured_run_read(const char *path, GError **error);
void measured_run_free(struct measured_run *run);

/* 0 if the table lacks it. */
double work_at(GHashTable *work, const char *key);

/* The key in line_work of a context that works in a region; else NULL. Free with g_free. */
char *line_key(const struct profile *profile, const struct context *context);
