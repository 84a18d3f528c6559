/* ---- The cache ------------------------------------------------------------------------------ */

/* Where the engine keeps compiled kernels and measurements, or NULL if it keeps none. */
FWY_API const char *fwy_cache_folder(const fwy_engine *engine);

/* Valid during the visit. Later releases may add members. */
typedef struct fwy_cache_entry {
    const char *scope;   /* the kind of entry, such as "cuda-kernels" */
    const char *version; /* of the library that wrote it */
    uint64_t layout;
    const char *device;
    const char *name;
    uint64_t size;     /* in bytes */
    int64_t last_used; /* in seconds since 1970 */
} fwy_cache_entry;

typedef void fwy_cache_visit_fn(void *context, const fwy_cache_entry *entry);

/* Visits the entries of every library version, in the order of their paths. A missing folder is an
 * empty cache. One that other users can write to is never used, and is FWY_IO_ERROR here. */
FWY_API fwy_status fwy_cache_list(const fwy_engine *engine, fwy_cache_visit_fn *visit,
                                  void *context);

/* Removes those entries and nothing else. It is safe while other programs use the cache. */
FWY_API fwy_status fwy_cache_clear(const fwy_engine *engine);
