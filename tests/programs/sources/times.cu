// Each scenario prints lines of a name and a number, which is in seconds if it is a time.
#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <future>
#include <mutex>
#include <string>
#include <thread>

using namespace std::chrono;

__global__ void spin(float *x, int turns) {
    float value = threadIdx.x;
    for (int turn = 0; turn < turns; turn++) value = value * 0.5f + 1;
    if (value < 0) *x = value;
}

__global__ void copy(const float4 *in, float4 *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}

__global__ void chase(const int *next, int steps, int *end) {
    int at = 0;
    for (int step = 0; step < steps; step++) at = next[at];
    *end = at;
}

__global__ void await(volatile int *flag) {
    while (!*flag) {}
}

const size_t MEBIBYTE = 1 << 20;
const int BLOCKS_PER_MEBIBYTE = 256;

template <class T> T *allocated(cudaError_t (*allocate)(void **, size_t), size_t size) {
    void *memory;
    allocate(&memory, size);
    return (T *)memory;
}

template <class Work> void by_events(const char *name, Work work) {
    cudaEvent_t start, end;
    float milliseconds;
    cudaEventCreate(&start), cudaEventCreate(&end);
    cudaEventRecord(start);
    work();
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&milliseconds, start, end);
    printf("%s %.9f\n", name, milliseconds / 1000);
}

template <class Work> void by_chrono(const char *name, Work work) {
    auto start = steady_clock::now();
    work();
    printf("%s %.9f\n", name, duration<double>(steady_clock::now() - start).count());
}

void clocks() {
    auto time_of_day = [] {
        timeval now;
        gettimeofday(&now, 0);
        return now.tv_sec + now.tv_usec / 1e6;
    };
    double day = time_of_day();
    clock_t ticks = clock();
    time_t whole = time(0);
    by_chrono("chrono", [] {
        by_events("events", [] {
            for (int turn = 0; turn < 5; turn++) spin<<<1, 1>>>(0, 5000), cudaDeviceSynchronize();
        });
    });
    printf("gettimeofday %f\ntime %ld\n", time_of_day() - day, time(0) - whole);
    printf("clock %f\n", double(clock() - ticks) / CLOCKS_PER_SEC);
    by_chrono("unwaited", [] { spin<<<1, 1>>>(0, 25000); });
}

timespec soon(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    long nanoseconds = time.tv_nsec + 30000000;
    return {time.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

// Each wait is for 30 ms, after a kernel has moved the clocks far from real time.
void deadlines() {
    spin<<<1, 1>>>(0, 25000), cudaDeviceSynchronize();
    by_chrono("sleep_for", [] { std::this_thread::sleep_for(30ms); });
    by_chrono("clock_nanosleep", [] {
        timespec until = soon(CLOCK_MONOTONIC);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, 0);
    });
    std::mutex mutex;
    std::unique_lock<std::mutex> lock(mutex);
    std::condition_variable condition;
    by_chrono("wait_for", [&] { condition.wait_for(lock, 30ms); });
    by_chrono("wait_until", [&] { condition.wait_until(lock, system_clock::now() + 30ms); });
    by_chrono("future", [] {
        std::promise<int> never;
        never.get_future().wait_for(30ms);
    });
    by_chrono("monotonic_condition", [&] {
        pthread_condattr_t attributes;
        pthread_cond_t own;
        pthread_condattr_init(&attributes), pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
        pthread_cond_init(&own, &attributes);
        timespec until = soon(CLOCK_MONOTONIC);
        pthread_cond_timedwait(&own, mutex.native_handle(), &until);
    });
    by_chrono("semaphore", [] {
        sem_t empty;
        sem_init(&empty, 0, 0);
        timespec until = soon(CLOCK_REALTIME);
        sem_timedwait(&empty, &until);
    });
}

// One thread waits for the device, which waits for another thread, which watches the clock.
void clock_beside_a_wait() {
    volatile int *flag = allocated<int>(cudaMallocHost, 4);
    *flag = 0;
    await<<<1, 1>>>(flag);
    std::thread other([=] {
        for (auto end = steady_clock::now() + 100ms; steady_clock::now() < end;) {}
        *flag = 1;
    });
    by_chrono("waited", [] { cudaDeviceSynchronize(); });
    other.join();
}

void sharing() {
    static cudaStream_t streams[4];
    for (auto &each : streams) cudaStreamCreate(&each);
    auto in = allocated<float4>(cudaMalloc, 4 * MEBIBYTE), out = in + MEBIBYTE / 8;
    auto pinned = allocated<char>(cudaMallocHost, MEBIBYTE);
    for (int count : {1, 4}) {
        auto on_streams = [&](std::string name, auto launch) {
            by_events((name + std::to_string(count)).c_str(), [&] {
                for (int each = 0; each < count; each++) launch(streams[each]);
            });
        };
        on_streams("small", [](auto stream) { spin<<<1, 1, 0, stream>>>(0, 20000); });
        on_streams("full", [](auto stream) { spin<<<16, 1024, 0, stream>>>(0, 100); });
        on_streams("dram", [=](auto stream) { copy<<<8, 256, 0, stream>>>(in, out); });
        on_streams("copies", [=](auto stream) {
            cudaMemcpyAsync(in, pinned, MEBIBYTE, cudaMemcpyHostToDevice, stream);
        });
    }
    by_events("copy_and_kernel", [=] {
        cudaMemcpyAsync(in, pinned, MEBIBYTE, cudaMemcpyHostToDevice, streams[0]);
        spin<<<16, 1024, 0, streams[1]>>>(0, 100);
    });
}

void host_memory() {
    static char pageable[MEBIBYTE];
    auto device = allocated<float4>(cudaMalloc, 4 * MEBIBYTE);
    auto pinned = allocated<float4>(cudaMallocHost, 4 * MEBIBYTE);
    memset(pinned, 0, 4 * MEBIBYTE);
    by_events("pinned", [=] { cudaMemcpy(device, pinned, MEBIBYTE, cudaMemcpyDefault); });
    by_events("pageable", [=] { cudaMemcpy(device, pageable, MEBIBYTE, cudaMemcpyDefault); });
    by_events("mapped_read", [=] { copy<<<4 * BLOCKS_PER_MEBIBYTE, 256>>>(pinned, device); });
    by_events("mapped_write", [=] { copy<<<4 * BLOCKS_PER_MEBIBYTE, 256>>>(device, pinned); });
    int *next = (int *)pinned;
    for (int step = 0; step < 100; step++) next[step * 64] = (step + 1) * 64;
    by_events("hundred_loads", [=] { chase<<<1, 1>>>(next, 100, (int *)device); });
}

void managed() {
    float4 *device = allocated<float4>(cudaMalloc, MEBIBYTE), *shared;
    cudaMallocManaged(&shared, 2 * MEBIBYTE);
    auto read = [=] { copy<<<BLOCKS_PER_MEBIBYTE, 256>>>(shared, device); };
    by_events("first_touch", read);
    by_events("resident", read);
    by_chrono("back_to_host", [=] { memset(shared, 1, 2 * MEBIBYTE); });
    by_events("faults", read);
    shared[0].x = 2;
    by_events("one_page", read);
    memset(shared, 1, MEBIBYTE);
    by_events("copied", [=] { cudaMemcpy(device, shared, MEBIBYTE, cudaMemcpyDefault); });
    by_events("prefetch", [=] { cudaMemPrefetchAsync(shared, MEBIBYTE, 0); });
    by_events("prefetched", read);
    cudaMallocManaged(&shared, MEBIBYTE), cudaMemset(shared, 0, MEBIBYTE);
    by_events("filled", [=] { copy<<<BLOCKS_PER_MEBIBYTE, 256>>>(shared, device); });
}

void graph() {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreate(&stream);
    auto launch_twenty = [=] {
        for (int turn = 0; turn < 20; turn++) spin<<<1, 1, 0, stream>>>(0, 0);
    };
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launch_twenty();
    cudaStreamEndCapture(stream, &graph), cudaGraphInstantiate(&executable, graph);
    by_events("one_by_one", launch_twenty);
    by_events("as_a_graph", [=] { cudaGraphLaunch(executable, stream); });
}

void peers() {
    auto own = allocated<float4>(cudaMalloc, 4 * MEBIBYTE);
    cudaSetDevice(1);
    auto other = allocated<float4>(cudaMalloc, 4 * MEBIBYTE);
    cudaSetDevice(0);
    auto send = [=] { cudaMemcpyPeer(other, 1, own, 0, 4 * MEBIBYTE); };
    by_events("by_the_host", send);
    cudaDeviceEnablePeerAccess(1, 0);
    by_events("direct", send);
    by_events("kernel", [=] { copy<<<4 * BLOCKS_PER_MEBIBYTE, 256>>>(other, own); });
}

void thread_for_each_gpu() {
    auto work = [](int gpu) {
        cudaSetDevice(gpu);
        for (int turn = 0; turn < 3; turn++) spin<<<1, 1>>>(0, 10000), cudaDeviceSynchronize();
    };
    by_chrono("alone", [=] { work(0); });
    by_chrono("together", [=] {
        // They spin, since a thread that blocks may wake after the other's first kernel.
        std::atomic<int> absent{2};
        auto meet_and_work = [&](int gpu) {
            cudaSetDevice(gpu);
            for (absent--; absent;) {}
            work(gpu);
        };
        std::thread other(meet_and_work, 1);
        meet_and_work(0), other.join();
    });
}

int main(int, char **arguments) {
    std::string name = arguments[1];
    if (name == "clocks") clocks();
    if (name == "deadlines") deadlines();
    if (name == "clock_beside_a_wait") clock_beside_a_wait();
    if (name == "sharing") sharing();
    if (name == "host_memory") host_memory();
    if (name == "managed") managed();
    if (name == "graph") graph();
    if (name == "peers") peers();
    if (name == "thread_for_each_gpu") thread_for_each_gpu();
    if (name == "chrono_only") by_chrono("launch", [] { spin<<<1, 1>>>(0, 1); });
    if (name == "seeded") srand(time(0)), spin<<<1, 1>>>(0, 1), srand(time(0));
}
