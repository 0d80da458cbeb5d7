
#include "base/text.h"
#include "experiment/scale/scale_output.h"
#include "print/json.h"
#include "report/report_findings.h"

static json_t *text_json(const char *text)
{
    g_autofree char *printable = text_printable(text);

    return json_string(printable);
}

static json_t *team_json(const struct scaling *scaling, const struct scaled_team *team)
{
    double speedup = scaling_speedup(scaling, team->typical->wall_ns);
    json_t *losses = json_array();
    json_t *profiles = json_array();

    for (guint i = 0; team != scaling_team(scaling, 0) && i < team->causes->len; i++) {
        const struct loss *loss = &g_array_index(team->causes, struct loss, i);

        json_array_append_new(losses, json_pack("{ss so}", "kind", loss->kind, "seconds",
                                                json_real_seconds(loss->ns)));
    }
    for (guint i = 0; i < team->runs->len; i++)
        json_array_append_new(profiles,
                              text_json(((struct measured_run *)team->runs->pdata[i])->path));
    return json_pack("{si so so sf sf so so so}", "threads", team->threads, "wall_s",
                     json_real_seconds(team->typical->wall_ns), "error_s",
                     json_real_seconds(team->error_ns), "speedup", speedup, "efficiency",
                     speedup / scaling_ideal_speedup(scaling, team), "best_wall_s",
                     json_real_seconds(team->best_case_ns), "losses", losses, "profiles", profiles);
}

static json_t *part_json(const struct scaling *scaling, enum part_kind kind, const char *key)
{
    json_t *row = json_copy(scaling_part(scaling_last_team(scaling), kind, key)->place);
    json_t *runs = json_array();

    for (guint i = 0; i < scaling->teams->len; i++) {
        const struct scaled_team *team = scaling_team(scaling, i);
        const struct measured_part *part =
            scaling_part(team, kind, key) ?: &(struct measured_part){0};
        double speedup = scaling_part_speedup(scaling, team, kind, key);

        json_array_append_new(
            runs,
            json_pack("{si so so so so}", "threads", team->threads, "wall_s",
                      json_real_seconds(part->wall_ns), "work_s", json_real_seconds(part->work_ns),
                      "speedup", json_known_real(speedup), "efficiency",
                      json_known_real(speedup / scaling_ideal_speedup(scaling, team))));
    }
    json_object_update_new(
        row, json_pack("{so so}", "inflation",
                       json_known_real(scaling_part_inflation(scaling, kind, key)), "runs", runs));
    return row;
}

static json_t *regions_json(const struct scaling *scaling)
{
    g_autoptr(GPtrArray) regions = scaling_parts(scaling, PART_REGION);
    g_autoptr(GPtrArray) constructs = scaling_parts(scaling, PART_CONSTRUCT);
    g_autoptr(GHashTable) constructs_of = g_hash_table_new(g_str_hash, g_str_equal);
    json_t *list = json_array();

    for (guint i = 0; i < regions->len; i++) {
        json_t *row = part_json(scaling, PART_REGION, regions->pdata[i]);

        json_object_set_new(row, "constructs", json_array());
        g_hash_table_insert(constructs_of, regions->pdata[i], json_object_get(row, "constructs"));
        json_array_append_new(list, row);
    }
    for (guint i = 0; i < constructs->len; i++) {
        const char *region =
            scaling_part(scaling_last_team(scaling), PART_CONSTRUCT, constructs->pdata[i])->region;

        json_array_append_new(g_hash_table_lookup(constructs_of, region),
                              part_json(scaling, PART_CONSTRUCT, constructs->pdata[i]));
    }
    return list;
}

json_t *scaling_json(const struct scaling *scaling)
{
    json_t *runs = json_array();
    json_t *notes = json_array();

    for (guint i = 0; i < scaling->teams->len; i++)
        json_array_append_new(runs, team_json(scaling, scaling_team(scaling, i)));
    for (guint i = 0; i < scaling->notes->len; i++)
        json_array_append_new(notes, text_json(scaling->notes->pdata[i]));
    return json_pack("{si so so so si so}", "schema", SCHEMA_VERSION, "runs", runs, "regions",
                     regions_json(scaling), "findings",
                     report_finding_list_json(scaling->largest->profile, scaling->findings->list),
                     "best_threads", scaling->best_threads, "notes", notes);
}
