/*
 * Transfers that take effect at the worst time that OpenCL allows, so that code which relies on one
 * driver's habits is wrong on every run.
 *
 * A blocking write only copies its data. Unless its own queue is written to, marked or finished
 * first, it lands just after another queue has written to the same buffer.
 *
 * A read fills a copy, which reaches the host's memory when a later marker of its queue is waited
 * for, or the queue is finished. Polling is not enough.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "opencl_layer.h"

typedef struct late_transfer {
    struct late_transfer *next;
    cl_command_queue queue;
    size_t size;
    cl_mem buffer;   /* of a write */
    size_t offset;   /* of a write */
    void *target;    /* of a read */
    cl_event marker; /* of a read: the first that follows it */
    unsigned char data[];
} late_transfer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The oldest first. */
static late_transfer *writes;
static late_transfer *reads;

static late_transfer *hold(late_transfer **list, cl_command_queue queue, size_t size)
{
    while (*list)
        list = &(*list)->next;
    *list = calloc(1, sizeof **list + size);
    if (!*list)
        abort();
    (*list)->queue = queue;
    (*list)->size = size;
    return *list;
}

static void drop(late_transfer **link)
{
    late_transfer *const dropped = *link;
    *link = dropped->next;
    free(dropped);
}

/* Makes the held writes of `queue`, and after its work so far, those of any queue to `buffer`. */
static void land_writes(cl_command_queue queue, cl_mem buffer)
{
    pthread_mutex_lock(&lock);
    for (late_transfer **link = &writes; *link;) {
        const late_transfer *const held = *link;
        if (held->queue != queue && held->buffer != buffer) {
            link = &(*link)->next;
            continue;
        }
        below->clEnqueueWriteBuffer(queue, held->buffer, CL_FALSE, held->offset, held->size,
                                    held->data, 0, NULL, NULL);
        below->clFinish(queue);
        below->clReleaseMemObject(held->buffer);
        drop(link);
    }
    pthread_mutex_unlock(&lock);
}

/* Delivers the reads of `queue` up to `last`, or all of them if that is NULL. */
static void deliver_reads(cl_command_queue queue, const late_transfer *last)
{
    const late_transfer *const end = last ? last->next : NULL;
    for (late_transfer **link = &reads; *link != end;) {
        if ((*link)->queue == queue) {
            memcpy((*link)->target, (*link)->data, (*link)->size);
            drop(link);
        } else {
            link = &(*link)->next;
        }
    }
}

cl_int write_late(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                  const void *data, cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    land_writes(queue, NULL);
    if (blocks && wait_count == 0 && !event) {
        pthread_mutex_lock(&lock);
        late_transfer *const held = hold(&writes, queue, size);
        held->buffer = buffer;
        held->offset = offset;
        memcpy(held->data, data, size);
        const cl_int error = below->clRetainMemObject(buffer);
        pthread_mutex_unlock(&lock);
        return error;
    }
    const cl_int error = below->clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, data,
                                                     wait_count, wait_list, event);
    land_writes(queue, buffer);
    return error;
}

cl_int read_late(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                 void *data, cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    if (!blocks) {
        pthread_mutex_lock(&lock);
        late_transfer *const held = hold(&reads, queue, size);
        held->target = data;
        data = held->data;
        pthread_mutex_unlock(&lock);
    }
    return below->clEnqueueReadBuffer(queue, buffer, blocks, offset, size, data, wait_count,
                                      wait_list, event);
}

cl_int mark_late(cl_command_queue queue, cl_uint wait_count, const cl_event *wait_list,
                 cl_event *event)
{
    land_writes(queue, NULL);
    const cl_int error = below->clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, event);
    pthread_mutex_lock(&lock);
    for (late_transfer *held = reads; held && event && error == CL_SUCCESS; held = held->next) {
        if (held->queue == queue && !held->marker)
            held->marker = *event;
    }
    pthread_mutex_unlock(&lock);
    return error;
}

cl_int wait_late(cl_uint count, const cl_event *events)
{
    const cl_int error = below->clWaitForEvents(count, events);
    pthread_mutex_lock(&lock);
    for (const cl_event *event = events; event < events + count; event++) {
        const late_transfer *last = NULL;
        for (const late_transfer *held = reads; held; held = held->next)
            last = held->marker == *event ? held : last;
        if (last)
            deliver_reads(last->queue, last);
    }
    pthread_mutex_unlock(&lock);
    return error;
}

cl_int finish_late(cl_command_queue queue)
{
    land_writes(queue, NULL);
    const cl_int error = below->clFinish(queue);
    pthread_mutex_lock(&lock);
    deliver_reads(queue, NULL);
    pthread_mutex_unlock(&lock);
    return error;
}
