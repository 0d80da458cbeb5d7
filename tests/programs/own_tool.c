/* A user's own OMPT tool, which only says that it was started. */
#include <stdint.h>
#include <stdio.h>

/* ompt_start_tool_result_t, whose header only clang has. */
struct tool {
    int (*initialize)(void);
    void (*finalize)(void);
    uint64_t data;
};

static int initialize(void)
{
    return puts("own tool started") >= 0;
}

static void finalize(void)
{
}

struct tool *ompt_start_tool(void)
{
    static struct tool tool = {initialize, finalize, 0};

    return &tool;
}
