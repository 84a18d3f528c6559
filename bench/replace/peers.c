#include "peers.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>

#define HYPERSCAN_BLOCK_MODE 1
#define HYPERSCAN_CASELESS 1 /* in ASCII only */

static const char *cuda_replace_path;
static const char *stringzilla_path;
static const char *hyperscan_path = "libhs.so.5";

const option_spec peer_options[] = {
    {"cuda-replace", "LIBRARY", "a build of RAZZULLIX/cuda_replace", .text = &cuda_replace_path},
    {"stringzilla", "LIBRARY", "StringZilla's shared library", .text = &stringzilla_path},
    {"hyperscan", "LIBRARY", "Hyperscan, if not the system's", .text = &hyperscan_path},
    {0},
};

#define LOAD(path, pointer, name) load(path, &(pointer), name)

static bool load(const char *path, void *pointer, const char *name)
{
    void *const library = path ? dlopen(path, RTLD_NOW) : NULL;
    void *const function = library ? dlsym(library, name) : NULL;
    if (path && !function)
        bench_note("%s", dlerror());
    memcpy(pointer, &function, sizeof function);
    return function;
}

typedef struct cuda_peer {
    const scene *data;
    void *handle;
    size_t size;
    int (*open)(void **, const void *, size_t);
    int (*reset)(void *, const void *, size_t);
    int (*apply)(void *, const void *, int, const void *, int, size_t *);
    void (*close)(void *);
} cuda_peer;

static fwy_status reset_cuda_peer(void *context)
{
    const cuda_peer *const peer = context;
    return peer->reset(peer->handle, peer->data->text, peer->data->size) ? FWY_IO_ERROR : FWY_OK;
}

static fwy_status apply_cuda_peer(void *context)
{
    cuda_peer *const peer = context;
    const fwy_rule *const rule = peer->data->work->list;
    const int code = peer->apply(peer->handle, rule->pattern, (int)rule->pattern_size,
                                 rule->replacement, (int)rule->replacement_size, &peer->size);
    return code ? FWY_IO_ERROR : FWY_OK;
}

bench_timing time_cuda_replace(const scene *data)
{
    cuda_peer peer = {data};
    if (!LOAD(cuda_replace_path, peer.open, "cuda_replace_open") ||
        !LOAD(cuda_replace_path, peer.reset, "cuda_replace_reset") ||
        !LOAD(cuda_replace_path, peer.apply, "cuda_replace_apply") ||
        !LOAD(cuda_replace_path, peer.close, "cuda_replace_close") ||
        peer.open(&peer.handle, data->text, data->size) != 0)
        return (bench_timing){0};
    const bench_timing timing = bench_time_prepared(reset_cuda_peer, apply_cuda_peer, &peer);
    if (peer.size != data->expected_size)
        bench_note("cuda_replace made %zu bytes, not %zu", peer.size, data->expected_size);
    peer.close(peer.handle);
    return timing;
}

typedef struct find_peer {
    const scene *data;
    size_t size;
    const char *(*find)(const char *, size_t, const char *, size_t);
} find_peer;

static fwy_status find_and_copy(void *context)
{
    find_peer *const peer = context;
    const fwy_rule rule = *peer->data->work->list;
    const char *text = peer->data->text;
    const char *const end = text + peer->data->size;
    char *output = peer->data->output;
    for (const char *found; (found = peer->find(text, end - text, rule.pattern, rule.pattern_size));
         text = found + rule.pattern_size) {
        output = mempcpy(output, text, found - text);
        output = mempcpy(output, rule.replacement, rule.replacement_size);
    }
    peer->size = (char *)mempcpy(output, text, end - text) - peer->data->output;
    return FWY_OK;
}

bench_timing time_stringzilla(const scene *data)
{
    find_peer peer = {data};
    if (!LOAD(stringzilla_path, peer.find, "sz_find"))
        return (bench_timing){0};
    const bench_timing timing = bench_time(find_and_copy, &peer);
    bench_check(peer.size == data->expected_size &&
                    !memcmp(data->output, data->expected, peer.size),
                "StringZilla's result");
    return timing;
}

typedef int scan_callback(unsigned, unsigned long long, unsigned long long, unsigned, void *);

typedef struct scan_peer {
    const scene *data;
    void *database;
    void *scratch;
    uint64_t occurrences;
    int (*compile)(const void *const *, const unsigned *, const unsigned *, const size_t *,
                   unsigned, unsigned, const void *, void **, void **);
    int (*allocate_scratch)(const void *, void **);
    int (*scan)(const void *, const char *, unsigned, unsigned, void *, scan_callback *, void *);
    int (*free_scratch)(void *);
    int (*free_database)(void *);
} scan_peer;

static int count_occurrence(unsigned id, unsigned long long from, unsigned long long to,
                            unsigned flags, void *context)
{
    (void)id, (void)from, (void)to, (void)flags;
    ((scan_peer *)context)->occurrences++;
    return 0;
}

static fwy_status scan(void *context)
{
    scan_peer *const peer = context;
    const int code = peer->scan(peer->database, peer->data->text, peer->data->size, 0,
                                peer->scratch, count_occurrence, peer);
    return code ? FWY_IO_ERROR : FWY_OK;
}

static bool compile_literals(scan_peer *peer)
{
    const workload *const work = peer->data->work;
    const void **const patterns = bench_allocate(work->count * sizeof *patterns);
    size_t *const lengths = bench_allocate(work->count * sizeof *lengths);
    unsigned *const ids = bench_allocate(work->count * sizeof *ids);
    unsigned *const flags = bench_allocate(work->count * sizeof *flags);
    for (size_t i = 0; i < work->count; i++) {
        patterns[i] = work->list[i].pattern;
        lengths[i] = work->list[i].pattern_size;
        ids[i] = i;
        flags[i] = work->matching & FWY_RULES_IGNORE_CASE ? HYPERSCAN_CASELESS : 0;
    }
    void *error;
    const int code = peer->compile(patterns, flags, ids, lengths, work->count, HYPERSCAN_BLOCK_MODE,
                                   NULL, &peer->database, &error);
    free((void *)patterns);
    free(lengths);
    free(ids);
    free(flags);
    return code == 0 && peer->allocate_scratch(peer->database, &peer->scratch) == 0;
}

bench_timing time_hyperscan(const scene *data)
{
    scan_peer peer = {data};
    if (data->size > UINT32_MAX || !LOAD(hyperscan_path, peer.compile, "hs_compile_lit_multi") ||
        !LOAD(hyperscan_path, peer.allocate_scratch, "hs_alloc_scratch") ||
        !LOAD(hyperscan_path, peer.scan, "hs_scan") ||
        !LOAD(hyperscan_path, peer.free_scratch, "hs_free_scratch") ||
        !LOAD(hyperscan_path, peer.free_database, "hs_free_database"))
        return (bench_timing){0};
    const bench_timing timing =
        compile_literals(&peer) ? bench_time(scan, &peer) : (bench_timing){0};
    peer.free_scratch(peer.scratch);
    peer.free_database(peer.database);
    return timing;
}

typedef struct copy_peer {
    const scene *data;
    size_t parts;
} copy_peer;

static void copy_part(void *context, size_t index)
{
    const copy_peer *const peer = context;
    const size_t begin = peer->data->size * index / peer->parts;
    const size_t end = peer->data->size * (index + 1) / peer->parts;
    memcpy(peer->data->output + begin, peer->data->text + begin, end - begin);
}

static fwy_status copy_parts(void *context)
{
    bench_parallel_for(((const copy_peer *)context)->parts, copy_part, context);
    return FWY_OK;
}

bench_timing time_memcpy(const scene *data)
{
    cpu_set_t cpus;
    const bool is_known = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
    return bench_time(copy_parts, &(copy_peer){data, is_known ? CPU_COUNT(&cpus) : 1});
}
