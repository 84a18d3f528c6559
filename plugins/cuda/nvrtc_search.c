#include "cuda/nvrtc_search.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Where pip puts this plugin, under site-packages. */
#define PACKAGE_FOLDER "/_fallway/lib/fallway/"

typedef struct nvrtc_query {
    int major;
    nvrtc_accept_fn *accept;
    void *context;
} nvrtc_query;

/* A relative folder would load code from the working directory. */
static bool is_absolute(const char *folder)
{
    return folder && *folder == '/';
}

static bool try_folder(const nvrtc_query *query, const char *top, const char *folder)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s/libnvrtc.so.%d", top, folder, query->major) <
               PATH_MAX &&
           query->accept(path, query->context);
}

/* NVIDIA's wheels changed their layout with CUDA 13. */
static bool try_site_packages(const nvrtc_query *query, const char *site)
{
    char folder[32];
    snprintf(folder, sizeof folder, "nvidia/cu%d/lib", query->major);
    return try_folder(query, site, folder) || try_folder(query, site, "nvidia/cuda_nvrtc/lib");
}

static bool try_each_python(const nvrtc_query *query, const char *prefix)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/lib", prefix);
    DIR *const folder = opendir(path);
    if (!folder)
        return false;
    bool is_found = false;
    for (const struct dirent *entry; !is_found && (entry = readdir(folder));) {
        snprintf(path, sizeof path, "%s/lib/%s/site-packages", prefix, entry->d_name);
        is_found = fnmatch("python3*", entry->d_name, 0) == 0 && try_site_packages(query, path);
    }
    closedir(folder);
    return is_found;
}

/* The top of a toolkit, a conda environment or a virtual environment. */
static bool try_prefix(const nvrtc_query *query, const char *prefix)
{
    return is_absolute(prefix) &&
           (try_folder(query, prefix, "lib64") || try_folder(query, prefix, "lib") ||
            try_each_python(query, prefix));
}

/* A service often runs an environment's Python without activating it, so no variable names it. */
static bool try_own_environment(const nvrtc_query *query)
{
    static const char anchor = 0;
    Dl_info plugin;
    char site[PATH_MAX];
    if (!dladdr(&anchor, &plugin) || !realpath(plugin.dli_fname, site))
        return false;
    char *const package = strstr(site, PACKAGE_FOLDER);
    if (!package)
        return false;
    *package = '\0';
    return try_site_packages(query, site) ||
           (fnmatch("*/lib/python3*/site-packages", site, 0) == 0 &&
            try_folder(query, site, "../.."));
}

bool nvrtc_search(int major, nvrtc_accept_fn *accept, void *context)
{
    const nvrtc_query query = {major, accept, context};
    char name[32];
    char versioned_toolkit[32];
    snprintf(name, sizeof name, "libnvrtc.so.%d", major);
    snprintf(versioned_toolkit, sizeof versioned_toolkit, "/usr/local/cuda-%d", major);
    return accept(name, context) || try_own_environment(&query) ||
           try_prefix(&query, secure_getenv("VIRTUAL_ENV")) ||
           try_prefix(&query, secure_getenv("CONDA_PREFIX")) ||
           try_prefix(&query, secure_getenv("CUDA_HOME")) ||
           try_prefix(&query, secure_getenv("CUDA_PATH")) ||
           try_prefix(&query, "/usr/local/cuda") || try_prefix(&query, versioned_toolkit) ||
           try_prefix(&query, "/opt/cuda");
}
