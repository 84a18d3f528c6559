/*
 * What test programs share. A program's main is:
 *
 *     test_start(argc, argv);
 *     const struct CMUnitTest tests[] = {cmocka_unit_test(...), ...};
 *     return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
 *
 * It takes --backend, --cases, --clients, --filter and --set; see --help. So it also runs without
 * CTest, from a copy of the build tree's bin and lib.
 */
#ifndef FALLWAY_TESTS_SUPPORT_H
#define FALLWAY_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>
#include <fallway.h>

#include "programs/conformance/alone.h"
#include "programs/conformance/random.h"

#define EXIT_SKIPPED 77

/* The analyser does not know that a failed cmocka assertion does not return. */
#ifdef __clang_analyzer__
#include <stdlib.h>
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#endif

#define assert_ok(call) assert_status(call, FWY_OK)
#define assert_status(call, expected) check_status(call, expected, NULL, __FILE__, __LINE__)

/* The call fails with that status, and its message contains `text`. */
#define assert_fails(call, expected, text) check_status(call, expected, text, __FILE__, __LINE__)

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
#define assert_buffer_equal(buffer, data, size) check_buffer(buffer, data, size, __FILE__, __LINE__)

void check_status(fwy_status status, fwy_status expected, const char *text, const char *file,
                  int line);
void check_contains(const char *text, const char *part, const char *file, int line);
void check_buffer(fwy_buffer *buffer, const void *data, size_t size, const char *file, int line);

void test_start(int argc, char **argv);

/* Removes the scratch folder, and returns the exit status. */
int test_finish(int failures);

/* Ends the whole program as skipped. */
_Noreturn void test_skip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* --backend, or "reference". */
const char *test_backend(void);

/* Whether $FALLWAY_REQUIRED_BACKENDS lists it. */
bool test_backend_is_required(const char *backend);

/* An engine with `backend` alone, started; see engine_open_alone. If the backend is absent, the
 * program ends: as skipped, or as failed if the backend is required. */
fwy_engine *test_engine_on(const char *backend, const char *const *settings);

/* The same on test_backend(). */
fwy_engine *test_engine(const char *const *settings);

fwy_backend_counters test_counters(fwy_engine *engine, size_t index);

/* These return once every thread of the child has stopped or died, which kill() does not wait for.
 * test_finish resumes a child that a failure left stopped, since it would hold CTest's pipe. */
void test_stop_child(pid_t child);
void test_resume_child(void);
void test_kill_child(pid_t child);

/* Paths and contents are the caller's to free. */

/* A path within the outside cases or clients. Without that folder, the program ends as skipped. */
char *test_case_path(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *test_client_path(const char *name);

/* A path within this run's scratch folder. */
char *test_scratch_path(const char *name);

/* Writes a file in the scratch folder, and returns its path. */
char *test_write_file(const char *name, const void *data, size_t size);

/* The contents, with a NUL after them. A name that ends in ".gz" is decompressed. */
char *test_read_file(const char *path, size_t *size);

/* A table with a header line, such as a folder's manifest.tsv. */
typedef struct manifest manifest;

/* Opens FOLDER/manifest.tsv of the outside cases, or ends the program as skipped. */
manifest *manifest_open(const char *folder);

/* Moves to the next row; false after the last. */
bool manifest_next(manifest *self);

/* A field of the row, and the same as a path within the folder. Valid until manifest_close. */
const char *manifest_field(const manifest *self, const char *column);
const char *manifest_path(manifest *self, const char *column);

void manifest_close(manifest *self);

#endif
