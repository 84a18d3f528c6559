/* How the command dies. Unfinished outputs have no names, so there is nothing to remove. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/frame.h"
#include "programs/cli/progress.h"
#include "support/util.h"

static void die(int number)
{
    static const char shrank[] =
        "fallway: an input file shrank or failed while it was being read\n";
    progress_erase();
    if (number == SIGBUS && write(STDERR_FILENO, shrank, sizeof shrank - 1) > 0)
        _exit(EXIT_FAILURE);
    signal(number, SIG_DFL);
    raise(number);
}

void signals_install(void)
{
    static const int fatal[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                SIGPIPE, SIGBUS,  SIGXCPU, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        /* One that was ignored, as under nohup, stays so. */
        struct sigaction before;
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = die}, NULL);
    }
    /* A file size limit then fails a write, with a message. */
    signal(SIGXFSZ, SIG_IGN);
}
