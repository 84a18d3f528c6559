/* A plugin whose probe is that of the test program, which can so stand between the host and a real
 * plugin. It works only in that program's own process. */
#include <dlfcn.h>
#include <fallway/plugin.h>

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    const fwy_plugin *const relayed = dlsym(RTLD_DEFAULT, "relayed_plugin");
    return relayed ? relayed->probe(host, backend, reason) : FWY_JOB_DECLINED;
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
