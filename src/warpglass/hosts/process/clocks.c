// The C library's clocks, as a profiled program sees them. From its first CUDA call on, a process
// reads the simulated time that clocks.py keeps in a page of memory. That time stands still during
// calls, and otherwise runs as real time does. Deadlines are turned back into real time.
// This is compiled together with looks.c and forwarder.c.
#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define REAL(name)                                       \
    ({                                                   \
        static typeof(name) *real;                       \
        if (!real) real = dlsym(RTLD_NEXT, #name);       \
        real;                                            \
    })

enum { SECOND = 1000000000, CLOCKS = CLOCK_TAI + 1 };
enum { STOPPED = 1, SIMULATING = 2, FLAGS = 4 };  // as in clocks.py, like the page's layout

// Times are in nanoseconds.
static struct {
    // The flags, plus FLAGS times the time if it is stopped, or else times its lead on real time.
    _Atomic int64_t state;
    _Atomic int64_t shown;  // the latest time that any thread has read
    _Atomic int64_t was_read, is_simulated, has_managed_pages;
} *_Atomic page;

static int64_t epochs[CLOCKS];  // what each clock would show at the simulated time 0
static _Atomic int64_t process_offset, process_shown, known_faults;

static __thread struct {
    int64_t time, processor_time, switches;  // at the last start or end of a call
    int64_t offset;
    int is_in_call, has_called, has_read, is_simulating;
    int has_set_was_read;  // by its last look, with no call since
} thread;

static int64_t nanoseconds(const struct timespec *time) {
    return time->tv_sec * SECOND + time->tv_nsec;
}

static int64_t real_time(clockid_t clock) {
    struct timespec time = {0};
    REAL(clock_gettime)(clock, &time);
    return nanoseconds(&time);
}

static int64_t time_in(int64_t state) {
    return (state >> 2) + (state & STOPPED ? 0 : real_time(CLOCK_MONOTONIC));
}

static int64_t never_less(_Atomic int64_t *shown, int64_t time) {
    int64_t before = *shown;
    while (before < time && !atomic_compare_exchange_weak(shown, &before, time)) {}
    return before < time ? time : before;
}

static int is_simulated(clockid_t clock) {
    return page && page->is_simulated && clock >= 0 && clock < CLOCKS;
}

static int is_processor_clock(clockid_t clock) {
    return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

static struct rusage usage_of(int who) {
    struct rusage usage;
    getrusage(who, &usage);
    return usage;
}

// ---- Around each call

// The host code since a thread's last call, as Stretch in threads.py.
struct stretch {
    int64_t ended_at, processor_time, has_blocked, has_read_a_clock, has_faulted;
};

static void look_for_page_faults(void), run_deferred_calls(void);

static void forget_the_parent(void) {
    process_offset = process_shown = known_faults = 0;
    thread = (typeof(thread)){0};
}

// A forked child has its parent's already.
static void adopt_clocks(int file) {
    if (page) return;
    typeof(*page) *mapped = mmap(0, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED) abort();
    int64_t now = time_in(mapped->state);
    for (clockid_t clock = 0; clock < CLOCKS; clock++) epochs[clock] = real_time(clock) - now;
    pthread_atfork(0, 0, forget_the_parent);
    page = mapped;
}

// While a Python simulates its own kernel, it counts as in one long call, and reads real clocks.
void warpglass_set_simulating(int is_simulating) {
    thread.is_simulating = is_simulating;
}

static struct stretch stop_clocks(void) {
    thread.has_set_was_read = 0;
    if (!is_simulated(CLOCK_MONOTONIC) || thread.is_in_call) return (struct stretch){0};
    int64_t state = page->state, now, processor_time = real_time(CLOCK_THREAD_CPUTIME_ID);
    do now = time_in(state);
    while (!atomic_compare_exchange_weak(&page->state, &state,
                                         now * FLAGS | STOPPED | (state & SIMULATING)));
    struct stretch stretch = {
        .ended_at = now,
        .processor_time = processor_time - thread.processor_time,
        .has_blocked = !thread.has_called || usage_of(RUSAGE_THREAD).ru_nvcsw != thread.switches,
        .has_read_a_clock = thread.has_read,
    };
    if (page->has_managed_pages) {
        int64_t faults = usage_of(RUSAGE_SELF).ru_minflt;
        stretch.has_faulted = atomic_exchange(&known_faults, faults) != faults;
    }
    // A thread that neither blocked nor ran was waiting for a processor, which is not its own time.
    if (!stretch.has_blocked) now = thread.time + stretch.processor_time;
    thread.processor_time = processor_time, thread.time = now > page->shown ? now : page->shown;
    thread.is_in_call = thread.has_called = 1, thread.has_read = 0;
    return stretch;
}

// CUDA spins while it waits, so the processor's clocks show a call's simulated length.
static void start_clocks(void) {
    if (!thread.is_in_call || thread.is_simulating) return;
    thread.switches = usage_of(RUSAGE_THREAD).ru_nvcsw;
    int64_t state = page->state, processor_time = real_time(CLOCK_THREAD_CPUTIME_ID);
    int64_t now = time_in(state);
    int64_t gain = now - thread.time - (processor_time - thread.processor_time);
    process_offset += gain, thread.offset += gain;
    thread.time = now, thread.processor_time = processor_time, thread.is_in_call = 0;
    while ((state & (STOPPED | SIMULATING)) == STOPPED) {
        int64_t running = (time_in(state) - real_time(CLOCK_MONOTONIC)) * FLAGS;
        if (atomic_compare_exchange_weak(&page->state, &state, running)) break;
    }
}

// ---- Reading the time

static int64_t simulated_time(clockid_t clock) {
    static __thread _Atomic int64_t thread_shown;
    if (clock == CLOCK_PROCESS_CPUTIME_ID)
        return never_less(&process_shown, real_time(clock) + process_offset);
    if (clock == CLOCK_THREAD_CPUTIME_ID)
        return never_less(&thread_shown, real_time(clock) + thread.offset);
    return epochs[clock] + never_less(&page->shown, time_in(page->state));
}

#define READ_CLOCK(clock, time) read_clock(clock, time, __builtin_return_address(0))

static int read_clock(clockid_t clock, struct timespec *time, void *caller) {
    if (thread.is_simulating || is_asking_python) return REAL(clock_gettime)(clock, time);
    run_deferred_calls();
    // A profile takes any look for the program's, since asking would add to the time that is read.
    thread.has_set_was_read =
        page && !page->was_read && (page->is_simulated || is_programs_look(caller));
    if (thread.has_set_was_read) page->was_read = 1;
    if (!is_simulated(clock)) return REAL(clock_gettime)(clock, time);
    // The host may have touched managed memory, whose way back must be in the time that it reads.
    if (page->has_managed_pages && thread.has_called && !thread.is_in_call &&
        usage_of(RUSAGE_SELF).ru_minflt != known_faults)
        look_for_page_faults();
    int64_t now = simulated_time(clock);
    *time = (struct timespec){now / SECOND, now % SECOND};
    thread.has_read = 1;
    return 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    return READ_CLOCK(clock, time);
}

// Headers differ on its parameters.
int time_of_day(struct timeval *time, void *zone) __asm__("gettimeofday");
int time_of_day(struct timeval *time, void *zone) {
    int status = REAL(gettimeofday)(time, zone);
    struct timespec now;
    if (page && !status && time && !READ_CLOCK(CLOCK_REALTIME, &now))
        *time = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return status;
}

int timespec_get(struct timespec *time, int base) {
    if (base != TIME_UTC) return REAL(timespec_get)(time, base);
    return READ_CLOCK(CLOCK_REALTIME, time) ? 0 : base;
}

clock_t clock(void) {
    struct timespec now;
    if (READ_CLOCK(CLOCK_PROCESS_CPUTIME_ID, &now)) return -1;
    return nanoseconds(&now) / (SECOND / CLOCKS_PER_SEC);
}

// It does not count as reading a clock, since it mostly seeds random numbers.
time_t time(time_t *result) {
    if (!is_simulated(CLOCK_REALTIME)) return REAL(time)(result);
    time_t now = simulated_time(CLOCK_REALTIME) / SECOND;
    return result ? *result = now : now;
}

// ---- Deadlines

// The look that a deadline comes from has timed nothing.
static void discount_last_look(void) {
    if (thread.has_set_was_read) page->was_read = thread.has_set_was_read = 0;
}

// As far ahead in real time as the deadline is in simulated time. It lives in `room`.
static const struct timespec *in_real_time(clockid_t clock, const struct timespec *deadline,
                                           struct timespec *room) {
    if (deadline) discount_last_look();
    if (!deadline || !is_simulated(clock) || is_processor_clock(clock)) return deadline;
    if (thread.is_simulating) return deadline;
    if (deadline->tv_sec < 0 || deadline->tv_sec > INT64_MAX / SECOND / 2) return deadline;
    if (deadline->tv_nsec < 0 || deadline->tv_nsec >= SECOND) return deadline;
    int64_t left = nanoseconds(deadline) - simulated_time(clock);
    int64_t real = real_time(clock) + (left > 0 ? left : 0);
    *room = (struct timespec){real / SECOND, real % SECOND};
    return room;
}

#define IN_REAL_TIME(clock, deadline) in_real_time(clock, deadline, &(struct timespec){0})

// Each of these waits has one form with a clock of the caller's choice, and one without.
#define TIMED_WAIT(timed, clocked, Awaited)                                         \
    int clocked(Awaited *awaited, clockid_t clock, const struct timespec *until) { \
        return REAL(clocked)(awaited, clock, IN_REAL_TIME(clock, until));           \
    }                                                                               \
    int timed(Awaited *awaited, const struct timespec *until) {                     \
        return REAL(timed)(awaited, IN_REAL_TIME(CLOCK_REALTIME, until));           \
    }

TIMED_WAIT(sem_timedwait, sem_clockwait, sem_t)
TIMED_WAIT(pthread_mutex_timedlock, pthread_mutex_clocklock, pthread_mutex_t)
TIMED_WAIT(pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock, pthread_rwlock_t)
TIMED_WAIT(pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock, pthread_rwlock_t)

// Python works out a deadline for every lock from 3.11 on, which brought this symbol too. An
// optimised build has that code inline, where looks.c cannot tell it by its function.
extern const unsigned long Py_Version __attribute__((weak));

#define UNTIMED_WAIT(name)                     \
    int name(sem_t *semaphore) {               \
        if (&Py_Version) discount_last_look(); \
        return REAL(name)(semaphore);          \
    }

UNTIMED_WAIT(sem_wait)
UNTIMED_WAIT(sem_trywait)

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *until) {
    return REAL(pthread_cond_clockwait)(condition, mutex, clock, IN_REAL_TIME(clock, until));
}

// No call tells a condition variable's clock, which glibc keeps in this bit.
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *until) {
    clockid_t clock = condition->__data.__wrefs & 2 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    static typeof(pthread_cond_timedwait) *real;  // dlsym may find an older version
    if (!real) real = dlvsym(RTLD_NEXT, __func__, "GLIBC_2.3.2") ?: REAL(pthread_cond_timedwait);
    return real(condition, mutex, IN_REAL_TIME(clock, until));
}

int pthread_timedjoin_np(pthread_t other, void **result, const struct timespec *until) {
    return REAL(pthread_timedjoin_np)(other, result, IN_REAL_TIME(CLOCK_REALTIME, until));
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                    struct timespec *left) {
    return REAL(clock_nanosleep)(clock, flags,
                                 flags & TIMER_ABSTIME ? IN_REAL_TIME(clock, time) : time, left);
}

// C++'s futures and semaphores wait on a futex by themselves.
long syscall(long number, ...) {
    long words[6];
    struct timespec room;
    va_list arguments;
    va_start(arguments, number);
    for (int index = 0; index < 6; index++) words[index] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_futex && ((int)words[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET) {
        clockid_t clock = words[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
        words[3] = (long)in_real_time(clock, (void *)words[3], &room);
    }
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
