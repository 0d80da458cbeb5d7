#include <math.h>

#include "locks/locks_output.h"
#include "print/json.h"
#include "query/caveats.h"
#include "query/mpi/ranks.h"
#include "report/report_conditions.h"
#include "report/report_findings.h"

static json_t *shares_json(const struct profile *profile, const GArray *shares)
{
    json_t *list = json_array();

    for (guint i = 0; i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);

        json_array_append_new(list, json_place_seconds(profile, share->id, share->amount));
    }
    return list;
}

static void add_recording(json_t *report, const struct summary *summary)
{
    const struct recording *recording = &summary->profile->recording;

    json_object_set_new(report, "complete", json_boolean(recording->complete));
    json_object_set_new(report, "stopped_by", json_stop_cause(recording->stop_cause));
    json_object_set_new(report, "exit", json_ending(recording->ending));
    json_object_set_new(report, "architecture",
                        json_string(profile_architecture(summary->profile)));
    json_object_set_new(report, "wall_s", json_seconds(selection_wall_ns(summary->selection)));
    json_object_set_new(report, "frequency_hz", json_integer(recording->frequency_hz));
    json_object_set_new(report, "sampler", json_string(sampler_name(recording->sampler)));
    json_object_set_new(report, "skew_s",
                        recording->sampler == SAMPLER_BPF ? json_seconds(recording->skew_ns)
                                                          : json_null());
    json_object_set_new(report, "collector_cpu_s", json_seconds(recording->collector_cpu_ns));
    json_object_set_new(report, "samples",
                        json_pack("{sI sI sI}", "total", (json_int_t)recording->samples, "lost",
                                  (json_int_t)recording->lost, "complete_stacks",
                                  (json_int_t)recording->complete_stacks));
}

static json_t *notes_json(const struct summary *summary)
{
    g_autoptr(GPtrArray) caveats = caveats_new(summary);
    json_t *list = json_array();

    for (guint i = 0; i < caveats->len; i++)
        json_array_append_new(list, json_string(caveats->pdata[i]));
    return list;
}

static json_t *process_json(const struct profile *profile, const struct process *process)
{
    json_t *row = json_object();

    json_object_set_new(row, "pid", json_integer(process->pid));
    json_object_set_new(row, "host", json_profile_string(profile, process->host));
    json_object_set_new(row, "rank", json_known_integer(process->rank));
    json_object_set_new(row, "command", json_profile_string(profile, process->command));
    json_object_set_new(row, "runtime", json_profile_string(profile, process->runtime));
    json_object_set_new(row, "source", json_string(source_name(process->source)));
    json_object_set_new(row, "exit", json_ending(process->ending));
    report_add_process_conditions(row, profile, process);
    return row;
}

static json_t *processes_json(const struct summary *summary)
{
    const bool *passes = summary->selection->process_passes;
    json_t *list = json_array();

    for (guint i = 0; i < summary->processes->len; i++) {
        if (!passes || passes[i])
            json_array_append_new(
                list, process_json(summary->profile, profile_process(summary->profile, i)));
    }
    return list;
}

static json_t *threads_json(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    json_t *list = json_array();

    for (guint i = 0; i < summary->threads->len; i++) {
        const struct thread_summary *sums =
            &g_array_index(summary->threads, struct thread_summary, i);
        const struct thread *thread = profile_thread(profile, sums->thread);
        const struct process *process = profile_process(profile, thread->process);
        json_t *row = json_object();

        json_object_set_new(row, "pid", json_integer(process->pid));
        json_object_set_new(row, "tid", json_integer(thread->tid));
        json_object_set_new(row, "name", json_profile_string(profile, thread->name));
        json_object_set_new(row, "openmp", json_boolean(thread->openmp));
        json_object_set_new(row, "thread_num", json_known_integer(thread->thread_num));
        report_add_thread_conditions(row, profile, thread);
        json_object_set_new(row, "states", json_states(&sums->states));
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *functions_json(const struct summary *summary, struct visible_stacks *visible)
{
    g_autoptr(GArray) functions = functions_summarize(summary->selection, visible);
    json_t *list = json_array();

    for (guint i = 0; i < functions->len; i++) {
        const struct function_summary *sums = &g_array_index(functions, struct function_summary, i);
        json_t *row = json_place(summary->profile, sums->function);

        json_object_set_new(row, "self_s", json_seconds(sums->self_ns));
        json_object_set_new(row, "total_s", json_seconds(sums->total_ns));
        json_object_set_new(row, "blame_s", json_seconds(sums->blame_ns));
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *constructs_json(const struct profile *profile, const GArray *constructs)
{
    json_t *list = constructs->len ? json_array() : json_null();

    for (guint i = 0; i < constructs->len; i++) {
        const struct construct_summary *sums = construct_row(constructs, i);
        json_t *row = json_construct(profile, sums->construct);

        json_object_set_new(row, "wall_s", json_seconds(sums->wall_ns));
        json_object_set_new(row, "wait_s", json_seconds(states_waiting(&sums->states)));
        json_object_set_new(row, "states", json_states(&sums->states));
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *regions_json(const struct summary *summary)
{
    json_t *list = json_array();

    for (guint i = 0; i < summary->regions->len; i++) {
        const struct region_summary *sums =
            &g_array_index(summary->regions, struct region_summary, i);
        json_t *row = json_place(summary->profile, sums->region);

        json_object_set_new(row, "wall_s", json_seconds(sums->wall_ns));
        json_object_set_new(row, "calls", json_known_integer(sums->calls));
        json_object_set_new(row, "states", json_states(&sums->states));
        json_object_set_new(row, "potential_gain_s", json_seconds(sums->potential_gain_ns));
        json_object_set_new(row, "blame", shares_json(summary->profile, sums->blame));
        json_object_set_new(row, "address",
                            json_address(profile_frame(summary->profile, sums->region)->address));
        json_object_set_new(row, "team_size", json_integer(sums->team_size));
        json_object_set_new(row, "kernel_s", json_seconds(sums->kernel_ns));
        json_object_set_new(row, "imbalance", json_known_real(sums->imbalance));
        json_object_set_new(row, "constructs", constructs_json(summary->profile, sums->constructs));
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *mpi_efficiency_json(const struct mpi_efficiency *mpi)
{
    if (isnan(mpi->parallel))
        return json_null();
    return json_pack("{so so so so so}", "parallel", json_known_real(mpi->parallel), "load_balance",
                     json_known_real(mpi->load_balance), "communication",
                     json_known_real(mpi->communication), "serialization",
                     json_known_real(mpi->serialization), "transfer",
                     json_known_real(mpi->transfer));
}

static json_t *efficiency_json(const struct efficiency *efficiency)
{
    json_t *object = json_object();

    json_object_set_new(object, "parallel", json_known_real(efficiency->parallel));
    json_object_set_new(object, "serialization", json_known_real(efficiency->serialization));
    json_object_set_new(object, "load_balance", json_known_real(efficiency->load_balance));
    json_object_set_new(object, "scheduling", json_known_real(efficiency->scheduling));
    json_object_set_new(object, "mpi", mpi_efficiency_json(&efficiency->mpi));
    return object;
}

static json_t *ranks_json(const struct summary *summary)
{
    json_t *object = json_object();
    struct rank_spread spread;

    for (int figure = 0; figure < RANK_FIGURE_COUNT; figure++) {
        if (!ranks_spread(summary, figure, &spread)) {
            json_decref(object);
            return json_null();
        }
        json_object_set_new(object, rank_figure_name(figure),
                            json_pack("{so si so so si}", "min_s", json_seconds(spread.least_ns),
                                      "min_rank", spread.least_rank, "mean_s",
                                      json_seconds(spread.mean_ns), "max_s",
                                      json_seconds(spread.most_ns), "max_rank", spread.most_rank));
    }
    return object;
}

static json_t *event_json(const struct summary *summary)
{
    const struct profile *profile = summary->profile;

    if (!profile->recording.event)
        return json_null();

    g_autoptr(GArray) places = functions_event_places(summary->selection);
    json_t *list = json_array();
    for (guint i = 0; i < places->len; i++) {
        const struct share *share = &g_array_index(places, struct share, i);
        json_t *row = json_place(profile, share->id);

        json_object_set_new(row, "count", json_integer((json_int_t)share->amount));
        json_array_append_new(list, row);
    }
    return json_pack("{so so}", "name", json_profile_string(profile, profile->recording.event),
                     "places", list);
}

json_t *report_json(const struct summary *summary, struct visible_stacks *visible,
                    const struct findings *findings)
{
    json_t *report = json_pack("{si}", "schema", SCHEMA_VERSION);

    add_recording(report, summary);
    json_object_set_new(report, "notes", notes_json(summary));
    json_object_set_new(report, "processes", processes_json(summary));
    report_add_hosts(report, summary);
    json_object_set_new(report, "states", json_states(&summary->states));
    json_object_set_new(report, "threads", threads_json(summary));
    json_object_set_new(report, "functions", functions_json(summary, visible));
    json_object_set_new(report, "regions", regions_json(summary));
    json_object_set_new(report, "serial_s", json_seconds(summary->serial_ns));
    json_object_set_new(report, "unknown_s", json_seconds(summary->unknown_ns));
    json_object_set_new(report, "unattributed_s", json_seconds(summary->unattributed_ns));
    json_object_set_new(report, "efficiency", efficiency_json(&summary->efficiency));
    locks_add_to_json(report, summary->selection);
    report_add_findings(report, findings, summary->profile);
    json_object_set_new(report, "ranks", ranks_json(summary));
    json_object_set_new(report, "event", event_json(summary));
    return report;
}

json_t *report_json_neighbours(const struct profile *profile,
                               const struct function_neighbours *neighbours)
{
    json_t *object =
        json_pack("{si ss so so}", "schema", SCHEMA_VERSION, "function", neighbours->name, "self_s",
                  json_seconds(neighbours->self_ns), "total_s", json_seconds(neighbours->total_ns));

    if (neighbours->callers)
        json_object_set_new(object, "callers", shares_json(profile, neighbours->callers));
    if (neighbours->callees)
        json_object_set_new(object, "callees", shares_json(profile, neighbours->callees));
    return object;
}
