/* Which samples count as fighting over a cache line, on made-up ticks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib.h>

#include "openmp/contention.h"

#define LINE 0x7000
#define WRITES(who, where)                                             \
    {                                                                  \
        .thread = (who), .address = (where), .size = 8, .writes = true \
    }
#define READS(who, where)                              \
    {                                                  \
        .thread = (who), .address = (where), .size = 8 \
    }
#define RUNS(who)       \
    {                   \
        .thread = (who) \
    }

/* Judges a tick at which two threads run, and returns the verdict on the first. */
#define JUDGE(tick, ...) judge(*state, tick, (struct memory_use[2]){__VA_ARGS__})

static struct memory_use judge(struct contention *contention, uint64_t tick,
                               struct memory_use *uses)
{
    contention_judge(contention, tick, uses, 2);
    return uses[0];
}

static int set_up(void **state)
{
    *state = contention_new();
    return 0;
}

static int tear_down(void **state)
{
    contention_free(*state);
    return 0;
}

static void it_takes_one_line_and_a_write(void **state)
{
    assert_false(JUDGE(0, READS(0, LINE), READS(1, LINE)).contended);
    assert_false(JUDGE(100, WRITES(0, LINE + 56), WRITES(1, LINE + 64)).contended);
    assert_false(
        JUDGE(200, WRITES(0, LINE), {.process = 1, .thread = 1, .address = LINE, .size = 8})
            .contended);

    struct memory_use neighbour = JUDGE(300, READS(0, LINE), WRITES(1, LINE + 8));
    assert_true(neighbour.contended && neighbour.simultaneous && !neighbour.overlaps);
    assert_true(JUDGE(400, WRITES(0, LINE), READS(1, LINE + 4)).overlaps);
}

static void taking_turns_is_no_fight(void **state)
{
    for (uint64_t tick = 0; tick < 100; tick++)
        assert_false(JUDGE(tick, WRITES(tick % 2, LINE), RUNS(1 - tick % 2)).contended);
}

static void after_a_meeting_a_recent_rival_is_enough(void **state)
{
    assert_true(JUDGE(0, WRITES(0, LINE), WRITES(1, LINE)).contended);

    struct memory_use later = JUDGE(5, WRITES(0, LINE), RUNS(1));
    assert_true(later.contended && !later.simultaneous);
    assert_false(JUDGE(6, WRITES(0, LINE), RUNS(2)).contended);
    assert_false(JUDGE(100, WRITES(0, LINE), RUNS(1)).contended);
}

static void a_stream_of_other_lines_does_not_push_a_fight_out(void **state)
{
    enum {
        STREAMS = 20000
    };
    g_autofree struct memory_use *uses = g_new0(struct memory_use, STREAMS);

    assert_true(JUDGE(0, WRITES(0, LINE), WRITES(1, LINE)).contended);
    for (uint32_t i = 0; i < STREAMS; i++)
        uses[i] = (struct memory_use)WRITES(i + 2, LINE + 64 * (i + 1ULL));
    contention_judge(*state, 1, uses, STREAMS);
    for (uint32_t i = 0; i < STREAMS; i++)
        assert_false(uses[i].contended);
    assert_true(JUDGE(2, WRITES(0, LINE), RUNS(1)).contended);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(it_takes_one_line_and_a_write, set_up, tear_down),
        cmocka_unit_test_setup_teardown(taking_turns_is_no_fight, set_up, tear_down),
        cmocka_unit_test_setup_teardown(after_a_meeting_a_recent_rival_is_enough, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_stream_of_other_lines_does_not_push_a_fight_out, set_up,
                                        tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
