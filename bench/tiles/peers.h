/* Other people's codecs, timed on the same tiles. Each checks its own result. */
#ifndef FALLWAY_BENCH_TILES_PEERS_H
#define FALLWAY_BENCH_TILES_PEERS_H

#include "tiles/workload.h"

/* A function of the library at `path`, which stays loaded. Ends the program if there is none. */
void load_function(const char *path, const char *name, void *function);

/* One thread, with the CRCs. */
bench_timing time_libdeflate(const workload *tiles);

/* `path` is a build of NVIDIA's libdeflate, branch gdeflate. One thread. */
bench_timing time_gdeflate_decoder(const char *path, const workload *tiles);
bench_timing time_gdeflate_encoder(const char *path, const uint8_t *plain, size_t size,
                                   size_t *packed_size);

/* `path` is libnvcomp.so, version 6. Resident, with the tiles aligned for it, and no checksum. */
bench_timing time_nvcomp(const char *path, const workload *tiles);

/* Whether it answers --version. Leaves a note if not. */
bool has_command(const char *name);

/* A command, ended by NULL, whose standard output goes to the file at `output`, or nowhere if
 * that is NULL. */
void run_command(const char *const *command, const char *output);
bench_timing time_command(const char *const *command, const char *output);

#endif
