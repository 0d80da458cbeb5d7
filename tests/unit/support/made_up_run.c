#include "made_up_run.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "profile/place.h"

int start_run(void **state)
{
    struct made_up_run *run = g_new0(struct made_up_run, 1);

    run->profile = made_up_profile(0);
    run->first_thread = made_up_process(run->profile, 100, TEAM);
    *state = run;
    return 0;
}

static void forget_findings(struct made_up_run *run)
{
    g_clear_pointer(&run->findings, findings_free);
    g_clear_pointer(&run->summary, summary_free);
    g_clear_pointer(&run->selection, selection_free);
}

int free_run(void **state)
{
    struct made_up_run *run = *state;

    forget_findings(run);
    profile_free(run->profile);
    g_free(run);
    return 0;
}

void phase_of(struct made_up_run *run, unsigned ms, unsigned member, struct made_up_activity one,
              struct made_up_activity others)
{
    struct made_up_activity team[TEAM];

    for (unsigned i = 0; i < TEAM; i++)
        team[i] = i == member ? one : others;
    run->now_ms = made_up_phase(run->profile, run->first_thread, run->now_ms, ms, team, TEAM);
    run->profile->recording.wall_ns = run->now_ms * MS;
}

void all(struct made_up_run *run, unsigned ms, struct made_up_activity activity)
{
    phase_of(run, ms, 0, activity, activity);
}

void serial(struct made_up_run *run, unsigned ms, enum state state, const char *stack,
            uint8_t flags)
{
    phase_of(run, ms, 0, (struct made_up_activity){state, stack, flags}, idle);
}

void take_turns_on_one_cpu(struct made_up_run *run)
{
    for (unsigned member = 0; member < TEAM; member++)
        phase_of(run, 250, member, working,
                 (struct made_up_activity){STATE_PREEMPTED, IN_SOLVE, 0});
    profile_process(run->profile, 0)->cpu_count = 1;
}

void set_calls(struct made_up_run *run, uint64_t calls)
{
    uint32_t solve = place_region(run->profile, made_up_stack(run->profile, IN_SOLVE));

    profile_set_region_calls(run->profile, 0, solve, calls);
}

void set_settings(struct made_up_run *run, const char *words)
{
    profile_process(run->profile, 0)->settings = profile_intern_string(run->profile, words);
}

void expect_findings(struct made_up_run *run, guint count)
{
    forget_findings(run);
    run->selection = selection_new(run->profile, NULL, NULL);
    run->summary = summary_new(run->selection);
    run->findings = findings_new(run->summary, 0);

    g_autoptr(GArray) losses = ledger_losses(run->findings->ledger);
    double lost_ns = 0;
    uint64_t gains_ns = 0;
    for (guint i = 0; i < losses->len; i++)
        lost_ns += g_array_index(losses, struct loss, i).ns;
    for (guint i = 0; i < run->findings->list->len; i++)
        gains_ns += finding_at(run->findings->list, i)->gain_ns;
    assert_in_range(lost_ns + ledger_useful_ns(run->findings->ledger),
                    run->profile->recording.wall_ns - 10, run->profile->recording.wall_ns + 10);
    assert_in_range(run->findings->wall_ns, run->summary->program_ns - 10,
                    run->summary->program_ns + 10);
    assert_in_range(gains_ns, 0, lost_ns + 10);
    assert_int_equal(run->findings->list->len, count);
}

const char *expect(const struct made_up_run *run, guint index, const char *kind, const char *place,
                   unsigned gain_ms)
{
    const struct finding *finding = finding_at(run->findings->list, index);
    g_autofree char *found_place = place_text(run->profile, finding->place);

    assert_string_equal(cause_kind(finding->cause), kind);
    assert_string_equal(found_place, place);
    assert_in_range(finding->gain_ns, gain_ms * MS - MS, gain_ms * MS + MS);
    return finding->text;
}

void expect_settings(const struct made_up_run *run, guint index, const char *words)
{
    const GArray *settings = finding_at(run->findings->list, index)->settings;
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < settings->len; i++) {
        const struct advised_setting *setting = &g_array_index(settings, struct advised_setting, i);

        g_string_append_printf(text, "%s%s%s%s", i ? " " : "", setting->name,
                               setting->value ? "=" : "", setting->value ?: "");
    }
    assert_string_equal(text->str, words);
}
