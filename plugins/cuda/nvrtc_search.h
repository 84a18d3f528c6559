/* Where NVRTC may be: on the loader's path, in a pip or conda environment, or in a toolkit. */
#ifndef FALLWAY_CUDA_NVRTC_SEARCH_H
#define FALLWAY_CUDA_NVRTC_SEARCH_H

#include <stdbool.h>

/* `path` is for dlopen, and may name nothing. Returning true ends the search. */
typedef bool nvrtc_accept_fn(const char *path, void *context);

/* Offers each place for one major version, the most specific first. False if none is accepted. */
bool nvrtc_search(int major, nvrtc_accept_fn *accept, void *context);

#endif
