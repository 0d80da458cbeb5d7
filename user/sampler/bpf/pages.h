/* What BPF knows of each image: where its table is, and the rows of the pages that it has met. */
#pragma once

#include "sampler/bpf/programs.h"
#include "target/images.h"

struct pages;

struct pages *pages_new(struct programs *programs);
void pages_free(struct pages *pages);

void pages_publish_image(struct pages *pages, const struct image *image);
void pages_forget_image(struct pages *pages, const struct image *image);

/* Gives BPF the rows of the code that is now at address. */
void pages_load(struct pages *pages, const struct image *image, uint64_t address);

/* Takes back the rows that a new mapping hides, and notes until when BPF could have used them. */
void pages_unload_hidden(struct pages *pages, struct image *image, struct mapping *added);

/* Has BPF report the next page without rows at once, unless recent reports were all in vain. */
void pages_await_reports(struct pages *pages);
