/* Plugins that the host must refuse before it asks them for anything. One is built for each macro.
 */
#include <fallway/plugin.h>
#include <signal.h>
#include <sys/prctl.h>

#ifdef MISFIT_CRASHES_LOADING
__attribute__((constructor)) static void crash(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}
#endif

#ifndef MISFIT_NO_ENTRY
static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    static ComputeBackend hollow = {.struct_size = sizeof hollow, .name = "hollow"};
    (void)host, (void)reason;
    *backend = &hollow;
    return FWY_JOB_OK;
}

#ifdef MISFIT_NEWER_ABI
const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR + 1, 3, probe};
#else
const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
#endif
#endif
