// The core of the libraries that stand in for a vendor's. It sends each call to Warpglass, and does
// in this process the few things that cannot be done from outside. Every process of a command loads
// it, so it does nothing until the first call.
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "forwarder.h"

extern __attribute__((weak)) void __lsan_ignore_object(const void *);

enum { FIRST_FILE = 100 };  // a program may write to a low number that it has closed, or replace it
enum { FRAMES = 64, FATAL_COUNT = 5 };
static const int fatal[FATAL_COUNT] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
// As in threads.py.
enum { CRASH, CALLED_BACK, STARTED, EXITING, LACKING, LOOKING, IDLE, TOUCHING };
enum { RETURN, CALL_BACK, MAP, UNMAP, ALLOCATE, PRINT, FLUSH, FAIL, DROP_PAGES,
       GET_VARIABLE, NEW_FILE, START_IDLE_THREAD, ADOPT_CLOCKS, PROTECT, ADOPT_QUEUE };
enum { READING, WRITING, FAULTING };  // as in guards.py
enum { FIND_BLOCK = 32 };

// Of heap_blocks.c, which only a check loads.
__attribute__((weak)) void warpglass_watch_heap(void), *warpglass_heap_block(void *address);

static struct sockaddr_un server = {AF_UNIX};
static pthread_key_t thread_end;
static __thread int line = -1;
// While it is, an errand or a signal's handler must not start another exchange on the line.
static __thread int is_listening;
static __thread int has_no_error;
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
// Of the threads that have made a call. Only if there is one can calls be deferred, in its order.
static int callers;
// Open from this process's first call until it ends or runs another program, however that happens.
static int lifeline = -1;
// Stands for the loaded program. A forked child has the same, and so the same kernels.
static uint64_t image;

static int protect(void *start, size_t size, int protection);
static int is_guarded(const void *start, size_t size, int how, void *context);

static void lost(void) {
    fputs("This program has lost Warpglass, which was running its kernels.\n", stderr);
    _exit(2);
}

static void hang_up(void *unused) {
    close(line);
    line = -1;
}

static void dial(void) {
    line = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int high = fcntl(line, F_DUPFD_CLOEXEC, FIRST_FILE);
    if (high >= 0) close(line), line = high;
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(server.sun_path + 1);
    while (connect(line, (struct sockaddr *)&server, size))
        if (errno != EINTR) lost();
}

static void tell(struct iovec *parts, int count) {
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    while (sendmsg(line, &message, MSG_NOSIGNAL) < 0)
        if (errno != EINTR) lost();
}

// Gives the file that came with the errand, if any.
static int hear(uint64_t errand[5]) {
    union { struct cmsghdr header; char room[CMSG_SPACE(sizeof(int))]; } extra;
    struct iovec part = {errand, 5 * sizeof *errand};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = &extra,
                             .msg_controllen = sizeof extra};
    int file = -1;
    for (ssize_t size; (size = recvmsg(line, &message, MSG_CMSG_CLOEXEC)) <= 0;)
        if (!size || errno != EINTR) lost();
    if (message.msg_controllen) memcpy(&file, CMSG_DATA(&extra.header), sizeof file);
    return file;
}

// Its one call never returns, and meanwhile it runs the program's host functions.
static void *idle(void *unused) {
    sigset_t others;  // are for the program's own threads
    sigfillset(&others);
    for (int index = 0; index < FATAL_COUNT; index++) sigdelset(&others, fatal[index]);
    pthread_sigmask(SIG_SETMASK, &others, 0);
    return (void *)warpglass_forward(IDLE, 0, 0);
}

static int is_deferred(struct iovec head, struct iovec arguments) {
    if (!has_queue() || is_listening) return 0;
    is_listening = 1;
    pthread_mutex_lock(&starting);
    int answer = callers == 1 && defer(head, arguments);
    has_deferred_a_launch &= answer;
    pthread_mutex_unlock(&starting);
    is_listening = 0;
    return answer;
}

static uint64_t exchange(uint64_t call, void *arguments, size_t size, int callers_errno) {
    struct {
        uint64_t call;
        struct stretch before;
        struct python_line script;
        void *trace[FRAMES];
    } head = {call};
    head.before = stop_clocks();
    // These two can come in the middle of anything, even of Python's allocator.
    if (call != CRASH && call != LOOKING) head.script = python_line();
    backtrace(head.trace, FRAMES);
    struct iovec message[] = {{&head, sizeof head}, {arguments, size}};
    if (is_deferred(message[0], message[1])) {
        errno = callers_errno, has_no_error = 1;
        return 0;
    }
    is_listening = 1;
    tell(message, 2);
    for (;;) {
        uint64_t errand[5];
        int file = hear(errand);
        void *start = (void *)errand[1], *result = 0;
        errno = callers_errno;
        switch (errand[0]) {
        case RETURN:
            is_listening = 0, has_no_error = errand[2];
            start_clocks();
            return errand[1];
        case CALL_BACK:
            is_listening = 0;
            start_clocks();
            ((void (*)(uint64_t, uint64_t, uint64_t))start)(errand[2], errand[3], errand[4]);
            is_listening = 1;
            head.call = CALLED_BACK, head.before = stop_clocks();
            tell(&(struct iovec){&head, sizeof head}, 1);
            continue;
        case MAP:
        case ADOPT_QUEUE:
            result = mmap(start, errand[2], PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
            madvise(result, errand[2], MADV_DONTFORK);
            close(file);
            if (errand[0] == ADOPT_QUEUE && result != MAP_FAILED) deferred = result;
            break;
        case UNMAP:
            munmap(start, errand[2]);
            break;
        case ADOPT_CLOCKS:
            adopt_clocks(file);
            close(file);
            break;
        case DROP_PAGES:
            madvise(start, errand[2], MADV_DONTNEED);
            break;
        case PROTECT:
            result = (void *)(intptr_t)protect(start, errand[2], errand[3]);
            break;
        case ALLOCATE:
            result = malloc(errand[1]);
            if (__lsan_ignore_object) __lsan_ignore_object(result);  // it is no leak of the program's
            break;
        case FIND_BLOCK:
            result = warpglass_heap_block(start);
            break;
        case PRINT:
            fwrite(start, 1, errand[2], stdout);
            free(start);
            break;
        case FLUSH:  // without the lock, which a thread that waits for Warpglass may hold
            fflush_unlocked(stdout);
            break;
        case GET_VARIABLE:
            result = getenv(start);
            break;
        case NEW_FILE:
            result = (void *)(intptr_t)memfd_create(start, 0);
            break;
        case START_IDLE_THREAD:
            result = (void *)(intptr_t)pthread_create(&(pthread_t){0}, 0, idle, 0);
            break;
        case FAIL:
            fputs(start, stderr);
            _exit(2);
        }
        tell(&(struct iovec){&result, sizeof result}, 1);
    }
}

static void crashed(int number, siginfo_t *details, void *context) {
    int is_refused = number == SIGSEGV && details->si_code == SEGV_ACCERR;
    if (is_refused && is_guarded(details->si_addr, 1, FAULTING, context)) return;
    signal(number, SIG_DFL);
    uint64_t arguments[] = {number, (uint64_t)details->si_addr};
    if (owner == getpid()) warpglass_forward(CRASH, arguments, sizeof arguments);
    raise(number);
}

static void catch_crashes(void) {
    static char spare_stack[1 << 18];  // the crash may be that the real one is full
    stack_t stack;
    sigaltstack(0, &stack);
    if (stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, 0);
    struct sigaction theirs, ours = {.sa_sigaction = crashed, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (int index = 0; index < FATAL_COUNT; index++)
        if (!sigaction(fatal[index], 0, &theirs) && theirs.sa_handler == SIG_DFL)
            sigaction(fatal[index], &ours, 0);
}

static void forked(void) {
    starting = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    hang_up(0);
    close(lifeline);
    lifeline = -1, callers = owner = 0, deferred = 0;
}

static void start_image(void) {
    const char *address = getenv("WARPGLASS_RUNTIME");
    if (!address) {
        fputs("This program has no GPU. Start it with: warpglass run -- COMMAND\n", stderr);
        _exit(2);
    }
    if (getrandom(&image, sizeof image, 0) < 0) lost();
    strncpy(server.sun_path + 1, address, sizeof server.sun_path - 2);
    pthread_key_create(&thread_end, hang_up);
    pthread_atfork(0, 0, forked);
    catch_crashes();
    if (warpglass_watch_heap) warpglass_watch_heap();
}

static void start_process(void) {
    if (!image) start_image();
    // Warpglass reads this process's memory, which Yama allows only to its ancestors unasked.
    prctl(PR_SET_PTRACER, atoi(server.sun_path + 1));
    const char *command = getenv("WARPGLASS_COMMAND");
    uint64_t arguments[] = {image, command && atoi(command) == getpid()};
    dial();
    exchange(STARTED, arguments, sizeof arguments, 0);
    lifeline = line, owner = getpid();
}

// Set by a Python with PyTorch, whose GPU is in its own process. Nonzero if it has served the call.
int (*warpglass_serve_here)(uint64_t call, void *arguments, size_t size, uint64_t *result);

uint64_t warpglass_forward(uint64_t call, void *arguments, size_t size) {
    uint64_t result;
    has_no_error = 0;
    int is_programs = call == LACKING || call > TOUCHING;
    if (is_programs && warpglass_serve_here && warpglass_serve_here(call, arguments, size, &result))
        return result;
    int callers_errno = errno;
    if (line < 0) {
        pthread_mutex_lock(&starting);
        if (lifeline < 0) start_process();
        callers++;
        pthread_mutex_unlock(&starting);
        dial();
        pthread_setspecific(thread_end, &line);
    }
    return exchange(call, arguments, size, callers_errno);
}

int warpglass_has_no_error(void) {
    int answer = has_no_error;
    has_no_error = 0;
    return answer;
}

static void look_for_page_faults(void) {
    warpglass_forward(LOOKING, 0, 0);
}

static void run_deferred_calls(void) {
    if (has_queue() && deferred->queued_bytes && line >= 0 && !is_listening)
        warpglass_forward(LOOKING, 0, 0);
}

uint64_t warpglass_lack(const char *name) {
    return warpglass_forward(LACKING, (void *)name, strlen(name));
}

__attribute__((destructor)) static void exiting(void) {
    if (owner == getpid()) warpglass_forward(EXITING, 0, 0);
}
