/* An engine with `cuda` first and the reference behind it, and a tensor to work on. The device is a
 * card, or the stand-in driver. */
#ifndef FALLWAY_TESTS_TENSORS_TRIAL_H
#define FALLWAY_TESTS_TENSORS_TRIAL_H

#include <sys/types.h>

#include "support/support.h"

#define LINES 8000

extern char cats[LINES][16];
extern char tigers[LINES][18];
extern char tigresses[LINES][20];
extern bool is_stand_in;

typedef struct tensor_trial {
    fwy_engine *engine;
    fwy_report *report;
    fwy_call call;
    fwy_buffer *text;
    fwy_managed_tensor *source; /* of the cats */
} tensor_trial;

/* In place of test_start. */
void trials_start(int argc, char **argv);

/* The worker has that fault, and the application none. */
tensor_trial open_trial(const char *worker_fault, const char *setting);
void close_trial(const tensor_trial *self);

/* Makes `text` a buffer whose results are wanted on the card. */
void aim_at_card(tensor_trial *self);

fwy_status make_tensor(const tensor_trial *self, fwy_input input, fwy_managed_tensor **made);

/* These put the cats in `text`, from a tensor that is plain or BGZF. */
fwy_status take_in(const tensor_trial *self);
fwy_status take_in_packed(const tensor_trial *self);

/* These work on `text` in place. */
fwy_status replace(const tensor_trial *self, const char *old, const char *new);
fwy_status decompress(const tensor_trial *self);

/* From the tensor of cats to one of tigresses. */
void run_chain(const tensor_trial *self);

void assert_tensor_holds(const tensor_trial *self, const fwy_tensor *tensor, const void *data,
                         size_t size);

/* `text` gives a new tensor that holds this. */
void assert_gives(const tensor_trial *self, const void *data, size_t size);

/* The worker did the work, and this many bytes crossed the bus. */
void assert_traffic(const tensor_trial *self, uint64_t up, uint64_t down);

bool has_failed(const tensor_trial *self);
fwy_backend_info worker_info(const tensor_trial *self);
size_t count_descriptors(pid_t process);

#endif
