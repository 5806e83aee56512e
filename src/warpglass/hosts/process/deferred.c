// The calls that need no answer. They wait in memory that Warpglass shares, which runs them soon,
// and at the latest before the process's next call. deferred.py says which they are.
// This is compiled together with clocks.c and forwarder.c.
#include <string.h>
#include <sys/uio.h>

enum { MOST_KNOWN = 256, LONGEST_KNOWN = 704, MOST_VALUES = 64, QUEUE_BYTES = 1 << 14 };

// As in deferred.py, like the sizes above.
static struct {
    _Atomic uint64_t known_count, queued_bytes;
    struct known {
        uint64_t size, is_launch, pointers, value_count;
        uint32_t value_sizes[MOST_VALUES];
        char message[LONGEST_KNOWN];
    } known[MOST_KNOWN];
    char queue[QUEUE_BYTES];
} *deferred;

// The process that has called Warpglass. Its child has no queue, even before any handler of a fork.
static pid_t owner;

static int has_queue(void) {
    return deferred && owner == getpid();
}

// In the queue, a launch's values follow this.
struct deferred_call {
    int64_t index, made_at;
};

// Whether the queue has a launch, which may fault. Any call but a launch would have to say so.
static int has_deferred_a_launch;

static struct known *known_as(struct iovec head, struct iovec arguments) {
    for (struct known *each = deferred->known; each < deferred->known + deferred->known_count; each++)
        if (each->size == head.iov_len + arguments.iov_len &&
            !memcmp(each->message + head.iov_len, arguments.iov_base, arguments.iov_len) &&
            !memcmp(each->message, head.iov_base, head.iov_len))
            return each;
    return 0;
}

// The system does the reading, so that a bad pointer is left for Warpglass to report.
static int read_all(void *target, size_t size, struct iovec *sources, size_t count) {
    return !size || process_vm_readv(owner, &(struct iovec){target, size}, 1, sources, count, 0) == size;
}

// Zero if the call must be sent after all.
static int defer(struct iovec head, struct iovec arguments) {
    struct known *known = known_as(head, arguments);
    if (!known || (has_deferred_a_launch && !known->is_launch)) return 0;
    uint64_t start = deferred->queued_bytes, count = known->value_count, size = 0;
    void *pointers[MOST_VALUES];
    struct iovec values[MOST_VALUES], list = {(void *)known->pointers, count * sizeof *pointers};
    if (!read_all(pointers, list.iov_len, &list, 1)) return 0;
    for (int index = 0; index < count; size += values[index++].iov_len)
        values[index] = (struct iovec){pointers[index], known->value_sizes[index]};
    struct deferred_call call = {known - deferred->known, real_time(CLOCK_MONOTONIC)};
    uint64_t end = start + sizeof call + size;
    if (end > QUEUE_BYTES || !read_all(deferred->queue + end - size, size, values, count)) return 0;
    memcpy(deferred->queue + start, &call, sizeof call);
    has_deferred_a_launch |= known->is_launch;
    // A signal's handler may have made a call meanwhile, and so emptied the queue.
    return atomic_compare_exchange_strong(&deferred->queued_bytes, &start, end);
}
