#include "chance.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fiber.h"

/* Of real time, for a loop in which the simulation never gets a turn. */
#define MOST_SECONDS 120

const char *const mishap_names[MISHAP_COUNT] = {
    [MISHAP_SHORTAGE] = "host shortage",
    [MISHAP_KILL] = "kill",
    [MISHAP_CRASH] = "crash",
    [MISHAP_HANG] = "hang",
    [MISHAP_ERROR] = "error",
    [MISHAP_DEVICE_FULL] = "device full",
    [MISHAP_REFUSAL] = "refusal",
    [MISHAP_COMPILING] = "long compile",
    [MISHAP_IMPOSSIBLE] = "impossible answer",
    [MISHAP_LIE] = "lie",
    [MISHAP_CANCEL] = "cancel",
    [MISHAP_DEADLINE] = "deadline",
    [MISHAP_SINK_FAILURE] = "sink failure",
};

chance_state chance;

static char advice[512];

static void advise(void)
{
    (void)!write(STDERR_FILENO, advice, strlen(advice));
}

static void advise_and_die(int signal_number)
{
    advise();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

void chance_begin(uint64_t seed, const char *replay)
{
    chance = (chance_state){{seed}, .is_traced = chance.is_traced};
    snprintf(advice, sizeof advice, "To replay it: %s\n", replay);
    signal(SIGALRM, advise_and_die);
    alarm(MOST_SECONDS);
#if HAS_ADDRESS_SANITIZER
    __sanitizer_set_death_callback(advise);
#else
    signal(SIGSEGV, advise_and_die);
    signal(SIGABRT, advise_and_die);
#endif
}

void mishap_count(mishap kind)
{
    chance.struck[kind]++;
    trace("FAULT: %s", mishap_names[kind]);
}

bool mishap_strikes(mishap kind)
{
    const bool strikes = draw_one_in(chance.odds[kind]);
    if (strikes)
        mishap_count(kind);
    return strikes;
}

static void print_line(const char *format, va_list arguments)
{
    fprintf(stderr, "%11.6f %-20s ", (double)fiber_time() / (double)SECOND, fiber_name());
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void trace(const char *format, ...)
{
    if (!chance.is_traced)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    advise();
    _Exit(EXIT_FAILURE);
}
