/* The formats that a view can be written in. docs/exports.md describes them. */
#pragma once

#include <stdio.h>

#include "export/view.h"

/* Fails only if the timeline is damaged. A failed write is left in the stream's error flag. */
typedef bool exporter(const struct view *view, FILE *out, GError **error);

exporter export_flamegraph;
exporter export_folded;
exporter export_html;
exporter export_pprof;
exporter export_speedscope;
/* Takes only the metrics of thread time: not blame or event. */
exporter export_trace;
