#ifndef FALLWAY_BENCH_SUPPORT_SOURCE_TEXT_H
#define FALLWAY_BENCH_SUPPORT_SOURCE_TEXT_H

/* --text, or NULL. */
extern const char *source_text_path;

#endif
