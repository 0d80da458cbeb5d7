/*
 * The programs that are being followed. perf's records tell their births and mappings, by pid and
 * time; BPF's name them by id. The two are joined when BPF first mentions an image.
 */
#pragma once

#include "sampler/bpf/programs.h"
#include "target/address_space.h"
#include "target/tables/shim_table.h"

/* One program in one process, from fork or exec to exec or exit. */
struct image {
    uint32_t id; /* 0 until BPF has mentioned it */
    pid_t pid;
    char *command; /* NULL if the process was gone too soon */
    int rank;      /* or -1 */
    bool was_attached;
    struct address_space space;
    struct shim_table *table;         /* or NULL */
    GError *table_error;              /* why its table was refused, or NULL */
    char *lost_file;                  /* one whose code could not be read, or NULL */
    const struct module *overwritten; /* one whose file has changed since, or NULL */
    bool began_with_exec;             /* in place of `previous` */
    struct image *previous;           /* with the same pid, or NULL */
    void *data;                       /* the caller's */

    uint64_t start_ns;
    uint64_t seen_ns;
    unsigned absences; /* lists of threads in a row that lacked it */
    uint64_t described_ns;
    uint64_t thread_pool;
    bool pid_was_reused;
    unsigned table_searches;
    struct file_view *view;
    GHashTable *loaded_pages; /* or NULL */
};

typedef void image_handler(void *data, struct image *image);

struct images;

struct images_options {
    bool ignore_tables;
    image_handler *ending; /* called for each image before it is freed */
    void *data;
};

struct images *images_open(struct programs *programs, const struct images_options *options,
                           GError **error);
void images_free(struct images *images);

/* Readable when there is something for images_update(). Files vanish if it is kept waiting. */
int images_fd(const struct images *images);
void images_update(struct images *images);

/* Call it before looking up samples' names, which could otherwise come from a file's successor. */
void images_check_files(struct images *images);

void images_visit(struct images *images, image_handler *visit, void *data);

/* Reads a running process's mappings and follows its threads, now or from its next exec. */
struct image *images_attach(struct images *images, pid_t pid, bool from_exec, GError **error);

/* Call images_update() between receiving an identity and looking it up. */
struct image *images_find(struct images *images, const struct thread_identity *identity);

/* Ends the images that have not been in the list for some time. */
void images_retire(struct images *images, struct thread_list threads);

enum page_loading {
    PAGE_WAS_LOADED,
    PAGE_NOW_LOADED,
    PAGE_NOT_LOADABLE,
};

/* Gives BPF the rows of the code that is now at address. */
enum page_loading images_load_page(struct images *images, struct image *image, uint64_t address);
