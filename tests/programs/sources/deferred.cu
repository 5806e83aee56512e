// Loops whose calls are deferred, and what could show that they are.
#include <cuda.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "scenarios.h"

enum { TURNS = 50, LATE = 20, WORDS = 32 };

struct Odd {
    char tag;
    double weight;
};

__global__ void add(int *counts, int amount) { counts[threadIdx.x] += amount; }  // kernel
__global__ void mix(int *counts, char tag, Odd odd) { *counts = *counts * 3 % 1009 + tag + odd.weight; }
__global__ void say(int number) { printf("device %d\n", number); }
__global__ void spin(volatile int *flag, bool waits) { while (waits && !*flag) {} }
__global__ void big(int *counts) { *counts += 1; }

int *counts;

int first_count() {
    int first;
    OK(cudaMemcpy(&first, counts, sizeof first, cudaMemcpyDeviceToHost));
    return first;
}

// Every launch comes from this line, and those of one loop from the same callers.
void launch(int amount, int *target = counts) { add<<<1, WORDS>>>(target, amount); }  // launch

// More than the queue holds, with arguments that change.
void many() {
    int expected = 0;
    for (int turn = 0; turn < 2000; turn++) {
        mix<<<1, 1>>>(counts, turn % 100, Odd{1, turn * 2.0});
        OK(cudaGetLastError());
        expected = expected * 3 % 1009 + turn % 100 + 2 * turn;
    }
    EXPECT(first_count() == expected);
}

void in_order() {
    cudaStream_t stream;
    cudaEvent_t event;
    OK(cudaStreamCreate(&stream));
    OK(cudaEventCreate(&event));
    for (int turn = 0; turn < TURNS; turn++) {
        OK(cudaMemsetAsync(counts, 0, 4, stream));
        for (int again = 0; again < 4; again++) add<<<1, 1, 0, stream>>>(counts, turn);
        OK(cudaEventRecord(event, stream));
        OK(cudaEventSynchronize(event));
        OK(cudaStreamQuery(stream));
        EXPECT(first_count() == 4 * turn);
    }
}

template <typename Call> void fault_before(Call call) {
    for (int turn = 0; turn < TURNS; turn++) {
        for (int again = 0; again < 2; again++) launch(1, turn == LATE ? nullptr : counts);
        int peeked = cudaPeekAtLastError();
        int status = call();
        EXPECT(peeked == (turn <= LATE ? cudaSuccess : cudaErrorIllegalAddress));
        EXPECT(status == (turn < LATE ? cudaSuccess : cudaErrorIllegalAddress));
    }
}

void fault_then_wait() { fault_before(cudaDeviceSynchronize); }
void fault_then_memset() { fault_before([] { return cudaMemset(counts, 0, 4); }); }
void fault_then_record() {
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    fault_before([=] { return cudaEventRecord(event); });
}

void fault_at_last() {
    for (int turn = 0; turn <= LATE; turn++) launch(1, turn == LATE ? nullptr : counts);
}
void fault_then_exit() { fault_at_last(), _exit(0); }
void fault_then_kill() { fault_at_last(), raise(SIGKILL); }
void fault_then_exec() { fault_at_last(), execlp("true", "true", nullptr); }
void fault_then_crash() { fault_at_last(), *(volatile int *)nullptr = 1; }  // crash

template <typename Spoil, typename Call> void spoilt(Spoil spoil, Call call, cudaError_t error) {
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn == LATE) spoil();
        call();
        EXPECT(cudaGetLastError() == (turn < LATE ? cudaSuccess : error));
    }
}

void no_longer_valid() {
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    spoilt([&] { cudaStreamDestroy(stream); }, [&] { add<<<1, 1, 0, stream>>>(counts, 1); },
           cudaErrorInvalidResourceHandle);
    auto allow = [](int bytes) {
        OK(cudaFuncSetAttribute(big, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    };
    allow(60000);
    spoilt([&] { allow(50000); }, [] { big<<<1, 1, 60000>>>(counts); }, cudaErrorInvalidValue);
    int amount = 1;
    void *arguments[] = {&counts, &amount};
    spoilt([&] { arguments[1] = nullptr; }, [&] { cudaLaunchKernel((void *)add, 1, 1, arguments); },
           cudaErrorInvalidValue);
    EXPECT(first_count() == 3 * LATE);
    spoilt([] { cudaFree(counts); }, [] { cudaMemset(counts, 0, 4); }, cudaErrorInvalidValue);
}

void error_stays() {
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn == LATE) cudaMemset(nullptr, 0, 4);
        launch(1);
        EXPECT(cudaPeekAtLastError() == (turn < LATE ? cudaSuccess : cudaErrorInvalidValue));
    }
}

void captured() {
    cudaStream_t stream;
    cudaGraph_t graph;
    size_t nodes;
    OK(cudaStreamCreate(&stream));
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn == LATE) OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        add<<<1, 1, 0, stream>>>(counts, 1);
    }
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphGetNodes(graph, nullptr, &nodes));
    EXPECT(nodes == TURNS - LATE && first_count() == LATE);
}

// The host makes no call before it looks.
template <typename Share> void polled(Share share) {
    int *target = counts, *seen = nullptr;
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn == LATE) seen = share(&target), *seen = 0;
        launch(1, target);
        if (seen) EXPECT(*(volatile int *)seen == turn - LATE + 1);
    }
}
void managed() { polled([](int **at) { return cudaMallocManaged(at, 4 * WORDS), *at; }); }
void pinned() { polled([](int **at) { return cudaMallocHost(at, 4 * WORDS), *at; }); }
void registered() {
    polled([](int **at) {
        static int own[WORDS];
        cudaHostRegister(own, sizeof own, cudaHostRegisterMapped);
        return cudaHostGetDevicePointer(at, own, 0), own;
    });
}

void printing() {
    for (int turn = 0; turn < 8; turn++) {
        for (int again = 0; again < 4; again++) launch(1);
        say<<<1, 1>>>(turn);
        for (int again = 0; again < 4; again++) launch(1);
        printf("host %d\n", turn);
    }
}

void threads() {
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn >= LATE) std::thread([=] { EXPECT(first_count() == turn); }).join();
        launch(1);
    }
}

void forked() {
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn == LATE && !fork()) {
            OK(cudaMalloc(&counts, 4 * WORDS));
            OK(cudaMemset(counts, 0, 4 * WORDS));
            for (int own = 0; own < 5; own++) launch(100);
            _exit(first_count() != 500);
        }
        launch(1);
    }
    int status;
    EXPECT(wait(&status) > 0 && status == 0 && first_count() == TURNS);
}

void exported() {
    cudaIpcMemHandle_t handle;
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn == LATE) OK(cudaIpcGetMemHandle(&handle, counts));
        launch(1);
    }
    if (!fork()) {
        OK(cudaIpcOpenMemHandle((void **)&counts, handle, cudaIpcMemLazyEnablePeerAccess));
        _exit(first_count() != TURNS);
    }
    int status;
    EXPECT(wait(&status) > 0 && status == 0);
}

void helped() {
    cudaStream_t waiting, helping;
    for (auto each : {&waiting, &helping}) OK(cudaStreamCreate(each));
    for (int turn = 0; turn < 8; turn++) {
        OK(cudaMemset(counts, 0, 4));
        spin<<<1, 1, 0, waiting>>>(counts, turn > 4);
        add<<<1, 1, 0, helping>>>(counts, 1);
        OK(cudaDeviceSynchronize());
    }
}

void deadlocked() {
    for (int turn = 0; turn < TURNS; turn++) {
        spin<<<1, 1>>>(counts, turn == LATE);  // spin
        cudaDeviceSynchronize();
        if (turn == LATE - 1) puts("so far");
    }
}

// An event has the time of its call, and not that at which the queue is run.
void sleeping() {
    cudaEvent_t start, stop;
    for (auto each : {&start, &stop}) OK(cudaEventCreate(each));
    for (int turn = 0; turn < 5; turn++) {
        float milliseconds;
        OK(cudaEventRecord(start));
        usleep(20000);
        OK(cudaEventRecord(stop));
        OK(cudaEventElapsedTime(&milliseconds, start, stop));
        EXPECT(milliseconds >= 19);
    }
    for (int turn = 0; turn < 5; turn++) launch(1);
    usleep(400000);
    OK(cudaStreamQuery(0));
}

void timed() {
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn == LATE || turn == LATE + 1) std::chrono::steady_clock::now();
        launch(1);
    }
}

void driver() {
    CUfunction function;
    OK(cudaGetFuncBySymbol(&function, (void *)add));
    for (int turn = 0; turn < TURNS; turn++) {
        void *arguments[] = {&counts, &turn};
        EXPECT(!cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
    }
    EXPECT(first_count() == TURNS * (TURNS - 1) / 2);
}

__global__ void count_to(volatile int *counts, long last) {
    for (long step = 0; step < last; step++) *counts += 1;
}
void long_launch(long steps) {
    for (int turn = 0; turn <= LATE; turn++) {
        count_to<<<1, 1>>>(counts, turn == LATE ? steps : 1);
        launch(1, turn == LATE ? nullptr : counts);
    }
}
void long_then_exit() { long_launch(50000), _exit(0); }
void long_then_exec() { long_launch(50000), execlp("true", "true", nullptr); }
void endless_then_exit() { long_launch(1L << 60), _exit(0); }

// The test and the program tell each other things by making files.
void await(const char *variable) {
    while (access(getenv(variable), F_OK)) usleep(1000);
}
void fault_then_idle() {
    fault_at_last();
    fclose(fopen(getenv("LAUNCHED"), "w"));
    await("FOUND");
    EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}
void long_then_idle() {
    puts("so far");
    long_launch(50000);
    await("FOUND");
    cudaDeviceSynchronize();
}

// The queue is run in parts, while the program adds to it.
void dawdling() {
    for (int turn = 0; turn < 2000; turn++) launch(turn), usleep(100);
    EXPECT(first_count() == 1999 * 1000);
}

void look() { std::chrono::steady_clock::now(); }
__attribute__((constructor(101))) void before_the_first_call() { pthread_atfork(0, 0, look); }
void bare_children() {
    for (int turn = 0; turn < TURNS; turn++) launch(1);
    for (auto make : {+[] { return fork(); }, +[] { return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); }}) {
        if (!make()) look(), exit(0);
        int status;
        EXPECT(wait(&status) > 0 && status == 0);
    }
    EXPECT(first_count() == TURNS);
}

int main(int, char **argv) {
    OK(cudaMalloc(&counts, 4 * WORDS));
    OK(cudaMemset(counts, 0, 4 * WORDS));
    SCENARIO(many) SCENARIO(in_order) SCENARIO(no_longer_valid) SCENARIO(error_stays)
    SCENARIO(fault_then_wait) SCENARIO(fault_then_memset) SCENARIO(fault_then_record)
    SCENARIO(fault_then_exit) SCENARIO(fault_then_kill) SCENARIO(fault_then_exec)
    SCENARIO(fault_then_crash) SCENARIO(captured) SCENARIO(managed) SCENARIO(pinned)
    SCENARIO(registered) SCENARIO(printing) SCENARIO(threads) SCENARIO(forked) SCENARIO(exported)
    SCENARIO(helped) SCENARIO(deadlocked) SCENARIO(sleeping) SCENARIO(timed) SCENARIO(driver)
    SCENARIO(long_then_exit) SCENARIO(long_then_exec) SCENARIO(endless_then_exit)
    SCENARIO(fault_then_idle) SCENARIO(long_then_idle) SCENARIO(dawdling) SCENARIO(bare_children)
}
