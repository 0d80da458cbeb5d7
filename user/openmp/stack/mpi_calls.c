#include "openmp/stack/mpi_calls.h"

/* A binding's frame, or its call to the C function, is this close to the program's. */
#define NAMING_FRAMES 3

char *mpi_standard_name(const char *symbol)
{
    static const char *const suffixes[] = {"_f08ts_", "_f08_", "_f08", "_f", "__", "_"};
    g_autofree char *lower = g_ascii_strdown(symbol ? symbol : "", -1);
    /* Open MPI's Fortran bindings are ompi_NAME_f; its other ompi_ functions are internal. */
    bool has_prefix = *lower == 'p' || (*lower == 'o' && g_str_has_suffix(lower, "_f"));

    if (!g_str_has_prefix(lower + has_prefix, "mpi_"))
        return NULL;

    char *name = lower + has_prefix + strlen("mpi_");
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        if (g_str_has_suffix(name, suffixes[i])) {
            name[strlen(name) - strlen(suffixes[i])] = '\0';
            break;
        }
    }
    return *name ? g_strdup_printf("MPI_%c%s", g_ascii_toupper(*name), name + 1) : NULL;
}

static char *name_in_frames(const struct code_point *const *points, size_t count)
{
    char *name = NULL;

    for (size_t i = 0; !name && i < MIN(count, NAMING_FRAMES); i++)
        name = points[i]->role == CODE_MPI ? mpi_standard_name(points[i]->symbol) : NULL;
    return name;
}

/* wanted is a standard name, or NULL for any. */
static bool is_mpi_call(const char *callee, const void *wanted)
{
    g_autofree char *name = mpi_standard_name(callee);

    return name && (!wanted || strcmp(name, wanted) == 0);
}

/* The program's instruction comes first, as one MPI function may end in a jump to another. */
struct mpi_call mpi_call_at(struct code_points *code_points, const struct image *image,
                            const struct code_point *const *points, size_t first, size_t count)
{
    struct profile *profile = code_points_profile(code_points);
    g_autofree char *name = name_in_frames(points + first, count - first);
    struct mpi_call call = {0};

    if (first > 0 &&
        (library_call_from(image, points[first - 1], is_mpi_call, NULL, &call.entry) ||
         (name && library_call_from(image, points[first - 1], is_mpi_call, name, &call.entry)))) {
        g_free(name);
        name = mpi_standard_name(call.entry.call.callee);
    }
    if (name) {
        struct frame frame = {
            .function = profile_intern_string(profile, name),
            .module = profile_intern_string(profile, module_name(points[first]->location.module)),
            .origin = ORIGIN_MPI,
        };

        call.frame = profile_intern_frame(profile, &frame);
    }
    return call;
}
