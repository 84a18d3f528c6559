#include "fiber.h"

#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "chance.h"

#define MOST_FIBERS 512
#define STACK_SIZE (512 * KIB)
#define GUARD_SIZE (64 * KIB)
#define MOST_THREAD_LOCALS (4 * KIB)

/* Every step takes a little time, so that a loop which polls the clock gets somewhere. */
#define STEP_TIME 50
#define LONGEST_DELAY MILLISECOND

/* No simulation needs nearly this much time, or this many steps. */
#define END_OF_TIME (3600 * SECOND)
#define MOST_STEPS 50000000

typedef struct fiber {
    enum {
        FIBER_UNUSED,
        FIBER_LIVE,
        FIBER_ENDED /* and not yet joined */
    } state;
    int owner;
    uint64_t due; /* when it can next run */
    const void *channel;
} fiber;

/* Kept apart, so that choosing a fiber reads little memory. */
typedef struct fiber_context {
    char name[32];
    void *(*run)(void *);
    void *argument;
    const void *stack;
    size_t stack_size;
    ucontext_t registers;
    uint8_t thread_locals[MOST_THREAD_LOCALS];
} fiber_context;

static fiber fibers[MOST_FIBERS] = {{FIBER_LIVE}};
static fiber_context contexts[MOST_FIBERS] = {{"main"}};

static struct {
    uint32_t running;
    uint32_t previous;
    uint32_t end; /* the fibers from here on are unused */
    uint64_t now;
    uint64_t steps;
    uint32_t switch_odds;
    uint32_t delay_odds;

    /* The program's _Thread_local variables, which each fiber has its own values of. */
    void *thread_locals;
    size_t thread_locals_size;
} fibers_state = {.end = 1};

static int find_thread_locals(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *const part = &program->dlpi_phdr[i];
        if (part->p_type != PT_TLS)
            continue;
        ENSURE(part->p_filesz == 0 && part->p_memsz <= MOST_THREAD_LOCALS,
               "thread-local variables must be few, and start as zero");
        fibers_state.thread_locals = program->dlpi_tls_data;
        fibers_state.thread_locals_size = part->p_memsz;
    }
    return 1;
}

void fibers_begin(uint32_t switch_odds, uint32_t delay_odds)
{
    if (!fibers_state.thread_locals)
        dl_iterate_phdr(find_thread_locals, NULL);
    fibers[0].due = fibers_state.now = SECOND;
    fibers_state.steps = 0;
    fibers_state.switch_odds = switch_odds;
    fibers_state.delay_odds = delay_odds;
}

/* ---- Switching ------------------------------------------------------------------------------ */

static void arrive(void)
{
#if HAS_ADDRESS_SANITIZER
    fiber_context *const left = &contexts[fibers_state.previous];
    __sanitizer_finish_switch_fiber(NULL, &left->stack, &left->stack_size);
#endif
}

static void switch_to(uint32_t number)
{
    fiber_context *const from = &contexts[fibers_state.running];
    fiber_context *const to = &contexts[number];
    if (from == to)
        return;
    memcpy(from->thread_locals, fibers_state.thread_locals, fibers_state.thread_locals_size);
    memcpy(fibers_state.thread_locals, to->thread_locals, fibers_state.thread_locals_size);
    fibers_state.previous = fibers_state.running;
    fibers_state.running = number;
#if HAS_ADDRESS_SANITIZER
    __sanitizer_start_switch_fiber(NULL, to->stack, to->stack_size);
#endif
    swapcontext(&from->registers, &to->registers);
    arrive();
}

static _Noreturn void report_stuck(const char *how)
{
    for (uint32_t i = 0; i < fibers_state.end; i++)
        if (fibers[i].state == FIBER_LIVE)
            fprintf(stderr, "%s waits %s\n", contexts[i].name,
                    fibers[i].due == FWY_FOREVER ? "with no limit" : "for a time");
    violation("%s", how);
}

static void run_another(void)
{
    uint32_t ready[MOST_FIBERS];
    uint32_t ready_count = 0;
    uint64_t earliest = FWY_FOREVER;
    for (uint32_t i = 0; i < fibers_state.end; i++) {
        const uint64_t due = max_u64(fibers[i].due, fibers_state.now);
        if (fibers[i].state != FIBER_LIVE || due > earliest)
            continue;
        ready_count = due < earliest ? 0 : ready_count;
        ready[ready_count++] = i;
        earliest = due;
    }
    if (earliest == FWY_FOREVER)
        report_stuck("deadlock");
    if (earliest > END_OF_TIME)
        report_stuck("it waits for ever");
    fibers_state.now = earliest;
    switch_to(ready[draw_below(ready_count)]);
}

static void take_time(void)
{
    fibers_state.now += STEP_TIME;
    if (++fibers_state.steps > MOST_STEPS)
        report_stuck("it runs for ever");
}

void fiber_step(void)
{
    take_time();
    if (draw_one_in(fibers_state.delay_odds))
        fiber_sleep(draw_size(LONGEST_DELAY));
    else if (draw_one_in(fibers_state.switch_odds))
        run_another();
}

void fiber_wait(const void *channel, uint64_t nanoseconds)
{
    take_time();
    fiber *const self = &fibers[fibers_state.running];
    self->channel = channel;
    self->due = nanoseconds == FWY_FOREVER ? FWY_FOREVER : fibers_state.now + nanoseconds;
    run_another();
    self->channel = NULL;
}

void fiber_wake(const void *channel)
{
    for (uint32_t i = 0; i < fibers_state.end; i++)
        if (fibers[i].channel == channel)
            fibers[i].due = 0;
}

void fiber_sleep(uint64_t nanoseconds)
{
    fiber_wait(NULL, nanoseconds);
}

/* ---- Starting and ending -------------------------------------------------------------------- */

static void enter(void)
{
    arrive();
    const uint32_t number = fibers_state.running;
    contexts[number].run(contexts[number].argument);
    fibers[number].state = FIBER_ENDED;
    fiber_wake(&fibers[number]);
    fiber_leave();
}

static void *map_stack(void)
{
    char *const guard = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    ENSURE(guard != MAP_FAILED && mprotect(guard, GUARD_SIZE, PROT_NONE) == 0, "no stack");
    return guard + GUARD_SIZE;
}

uint32_t fiber_start(int owner, const char *name, void *(*run)(void *), void *argument)
{
    uint32_t number = 0;
    while (number < MOST_FIBERS &&
           (fibers[number].state != FIBER_UNUSED || number == fibers_state.running))
        number++;
    ENSURE(number < MOST_FIBERS, "too many threads");
    fibers_state.end = (uint32_t)max_u64(fibers_state.end, number + 1);
    fibers[number] = (fiber){FIBER_LIVE, owner};

    fiber_context *const started = &contexts[number];
    snprintf(started->name, sizeof started->name, "%d/%u %s", owner, number, name);
    started->run = run;
    started->argument = argument;
    started->stack = started->stack ? started->stack : map_stack();
    started->stack_size = STACK_SIZE;
#if HAS_ADDRESS_SANITIZER
    __asan_unpoison_memory_region(started->stack, STACK_SIZE);
#endif
    memset(started->thread_locals, 0, fibers_state.thread_locals_size);
    getcontext(&started->registers);
    started->registers.uc_stack = (stack_t){.ss_sp = (void *)started->stack, .ss_size = STACK_SIZE};
    makecontext(&started->registers, enter, 0);
    /* Or AddressSanitizer would forget what it knows of the stack at every switch to it. */
    started->registers.uc_stack = (stack_t){0};
    return number;
}

static void forget_fiber(uint32_t number)
{
    fibers[number].state = FIBER_UNUSED;
    while (fibers[fibers_state.end - 1].state == FIBER_UNUSED)
        fibers_state.end--;
}

void fiber_join(uint32_t number)
{
    ENSURE(number != fibers_state.running, "a thread joins itself");
    while (fibers[number].state != FIBER_ENDED)
        fiber_wait(&fibers[number], FWY_FOREVER);
    forget_fiber(number);
}

void fibers_stop(int owner)
{
    for (uint32_t i = 0; i < fibers_state.end; i++)
        if (fibers[i].owner == owner)
            forget_fiber(i);
}

void fiber_leave(void)
{
    run_another();
    violation("a fiber ran after its end");
}

/* ---- Questions ------------------------------------------------------------------------------ */

uint64_t fiber_time(void)
{
    return fibers_state.now;
}

uint32_t fiber_number(void)
{
    return fibers_state.running;
}

int fiber_owner(void)
{
    return fibers[fibers_state.running].owner;
}

const char *fiber_name(void)
{
    return contexts[fibers_state.running].name;
}

uint32_t fiber_count(void)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < fibers_state.end; i++)
        count += fibers[i].state != FIBER_UNUSED;
    return count;
}

#if HAS_ADDRESS_SANITIZER
/* A fiber that is stopped could not give back the stack that this check would keep for it. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "detect_stack_use_after_return=0";
}
#endif
