/* An OMPT tool whose callbacks do nothing, to stand for a user's own. */
#include <omp-tools.h>
#include <stdio.h>

static void ignore(void)
{
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    static const ompt_callbacks_t events[] = {
        ompt_callback_thread_begin,  ompt_callback_parallel_begin,   ompt_callback_parallel_end,
        ompt_callback_implicit_task, ompt_callback_sync_region_wait, ompt_callback_task_schedule,
        ompt_callback_mutex_acquire, ompt_callback_mutex_acquired,   ompt_callback_mutex_released,
    };
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");

    (void)device;
    (void)data;
    for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
        set(events[i], ignore);
    fputs("the empty tool has started\n", stderr);
    return 1;
}

static void finalize(ompt_data_t *data)
{
    (void)data;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};

    (void)version;
    (void)runtime;
    return &tool;
}
