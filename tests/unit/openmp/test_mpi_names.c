#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "openmp/stack/mpi_calls.h"

static void every_binding_has_the_standards_name(void **state G_GNUC_UNUSED)
{
    static const char *const symbols[] = {
        "MPI_Comm_split",     "PMPI_Comm_split",   "mpi_comm_split",      "mpi_comm_split_",
        "pmpi_comm_split__",  "MPI_COMM_SPLIT",    "mpi_comm_split_f08_", "pmpi_comm_split_f08ts_",
        "MPI_Comm_split_f08", "ompi_comm_split_f",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        g_autofree char *name = mpi_standard_name(symbols[i]);

        assert_string_equal(name, "MPI_Comm_split");
    }
}

static void a_librarys_internals_have_none(void **state G_GNUC_UNUSED)
{
    static const char *const symbols[] = {
        NULL, "", "p", "MPI_", "mpi__", "ompi_mpi_init", "MPIR_Allreduce", "opal_progress",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        assert_null(mpi_standard_name(symbols[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_binding_has_the_standards_name),
        cmocka_unit_test(a_librarys_internals_have_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
