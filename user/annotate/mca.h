/* Asks llvm-mca what a hot path costs in a model of the processor's pipeline. */
#pragma once

#include "annotate/hot_paths.h"

/* The path of llvm-mca, or of its newest versioned name. Free with g_free. */
char *mca_find(GError **error);

/* Fills in the path's cycles, bottleneck and modelled_cpu. With a cpu of NULL it is this machine's.
 */
bool mca_model(const char *program, const char *cpu, struct hot_path *path, GError **error);
