#include "store/logs/timeline_log.h"

#include "profile/timeline_chunks.h"
#include "store/format.h"

static const struct stored_column chunk_columns[] = {
    ENUM_COLUMN(struct chunk, start_ns, MAX_TIME_NS),
    ENUM_COLUMN(struct chunk, period_ns, NS_PER_SECOND + 1),
    ENUM_COLUMN(struct chunk, ticks, MAX_CHUNK_TICKS + 1),
    BYTES_COLUMN(struct chunk, runs),
    {0},
};

const struct relation timeline_relation = {
    .name = "timeline",
    .columns = chunk_columns,
    .row_size = sizeof(struct chunk),
};

struct chunk_list {
    struct relation_reader *reader;
    GArray *chunks;
};

static bool list_row(uint32_t id, const void *row, void *data, GError **error)
{
    const struct chunk_list *list = data;
    struct chunk chunk = *(const struct chunk *)row;

    if (!chunk.period_ns)
        return relation_reader_refuse(list->reader, id, error);
    chunk.runs = NULL;
    g_array_append_val(list->chunks, chunk);
    return true;
}

/* One pass over the whole relation, as only its checksum vouches for the chunks' times. */
static bool list_chunks(void *reader, GArray *chunks, GError **error)
{
    return relation_reader_scan(reader, list_row, &(struct chunk_list){reader, chunks}, error);
}

static bool fetch_runs(void *reader, uint32_t id, GBytes **runs, GError **error)
{
    struct chunk stored;

    if (!relation_reader_get(reader, id, &stored, error))
        return false;
    *runs = stored.runs;
    return true;
}

static bool refuse_chunk(void *reader, uint32_t id, GError **error)
{
    return relation_reader_refuse(reader, id, error);
}

void timeline_log_attach(struct profile *profile, struct relation_reader *reader)
{
    static const struct chunk_source file = {list_chunks, fetch_runs, refuse_chunk,
                                             (GDestroyNotify)relation_reader_free};

    timeline_read_from(profile, &file, reader);
}

static bool append_chunk(const struct chunk *chunk, void *writer, GError **error)
{
    return relation_writer_append(writer, chunk, error);
}

bool timeline_log_append(struct relation_writer *writer, struct profile *profile, GError **error)
{
    return timeline_visit_encoded(profile, append_chunk, writer, error) &&
           relation_writer_update_contents(writer, error);
}
