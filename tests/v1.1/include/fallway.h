/*
 * Fallway: replace, tokenize, decompress and align on the best processor a machine has.
 *
 * Every backend gives the same answer. If one is missing, too small or fails in the middle of a
 * call, the next takes over, and the caller sees only the time that it cost.
 *
 * Conventions
 *
 * - A function that can fail returns a fwy_status, and fwy_error_message() then says why. One that
 *   cannot fail needs a valid handle, except that every *_close function accepts NULL.
 * - An operation takes, in this order: the engine, a prepared thing, the input, options, the output
 *   and an optional fwy_call.
 * - Prepared things (rules, vocabularies, archives, sequences, matrices, profiles) open from a path
 *   or from memory, and the handle is NULL after a failure. They belong to no engine and never
 *   change. Archives aside, a file is read as by a fwy_reader, so it may be compressed and "-" is
 *   standard input; memory is copied.
 * - An options struct begins with struct_size; set it to the struct's size. Zero is the default of
 *   every other member, and NULL stands for all defaults. Where the type is only declared, there
 *   are no options yet: pass NULL.
 * - Any number of threads may use an engine or a prepared thing at once. Streams and resident
 *   buffers keep alive those that they need, so handles may be closed in any order.
 * - There is nothing to set up. The library installs no signal handler and never exits.
 *
 * Compatibility
 *
 * A program that follows this header keeps working with later libraries of the same major version.
 * A release breaks one only where users gain from it, and the changelog then gives the step to
 * take. Later libraries may add functions, enum values, and members at the end of a struct that has
 * struct_size or says so. A library refuses an option that is newer than itself, unless it is zero.
 */
#ifndef FALLWAY_H
#define FALLWAY_H

#include <fallway/align.h>
#include <fallway/buffers.h>
#include <fallway/corpus.h>
#include <fallway/decompress.h>
#include <fallway/engine.h>
#include <fallway/operators.h>
#include <fallway/output.h>
#include <fallway/reader.h>
#include <fallway/replace.h>
#include <fallway/rewrite.h>
#include <fallway/search.h>
#include <fallway/tensors.h>
#include <fallway/tokenize.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FWY_VERSION_MAJOR 1
#define FWY_VERSION_MINOR 1
#define FWY_VERSION_PATCH 0

/* The version of the library that is running, such as "1.1.0". */
FWY_API const char *fwy_version(void);

#ifdef __cplusplus
}
#endif

#endif
