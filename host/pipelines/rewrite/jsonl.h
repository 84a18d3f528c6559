/* A stream that replaces within one field of each record of JSON Lines. */
#ifndef FALLWAY_PIPELINES_REWRITE_JSONL_H
#define FALLWAY_PIPELINES_REWRITE_JSONL_H

#include <fallway.h>

/* It adds to the results named in `results`. All that it is given must outlive it. */
fwy_status jsonl_stream_open(fwy_engine *engine, const fwy_rules *rules,
                             const fwy_rewrite_options *options, const fwy_replace_options *results,
                             fwy_stream **stream);

#endif
