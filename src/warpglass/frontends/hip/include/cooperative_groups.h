// CUDA's groups know only warps of 32.
#pragma once
#include <__warpglass_hip_runtime.h>

#ifndef __warpglass_amd
#include <cooperative_groups.h>
#elif defined(__CUDACC__)
namespace cooperative_groups {

// Any group, as a function may take it. One that is wider than a wavefront waits at a barrier.
class thread_group {
public:
    enum __kind { __lanes, __block, __grid };
    __warpglass_inline thread_group(__kind __of, unsigned __size, unsigned __rank)
        : __of(__of), __size(__size), __rank(__rank) {}
    __warpglass_inline unsigned size() const { return __size; }
    __warpglass_inline unsigned num_threads() const { return __size; }
    __warpglass_inline unsigned thread_rank() const { return __rank; }
    __warpglass_inline bool is_valid() const { return __of != __grid || __arrivals(); }
    __warpglass_inline void sync() const {
        if (__of == __lanes) __syncwarp();
        else __syncthreads();
        if (__of == __grid) __await_blocks();
    }

private:
    // A cooperative launch has a workspace, and another has null.
    __warpglass_inline static unsigned* __arrivals() {
        unsigned __high, __low;
        asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(__high), "=r"(__low));
        return (unsigned*)((unsigned long long)__high << 32 | __low);
    }
    __warpglass_inline static void __await_blocks() {
        if (!(threadIdx.x | threadIdx.y | threadIdx.z)) {
            unsigned __blocks = gridDim.x * gridDim.y * gridDim.z, *__count = __arrivals() + 1;
            __threadfence();
            unsigned __round = atomicAdd(__count, 1) / __blocks;
            while (atomicAdd(__count, 0) / __blocks == __round) {}
            __threadfence();
        }
        __syncthreads();
    }
    __kind __of;
    unsigned __size, __rank;
};

struct thread_block : thread_group {
    __warpglass_inline thread_block()
        : thread_group(__block, blockDim.x * blockDim.y * blockDim.z,
                       (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) {}
    __warpglass_inline static dim3 group_index() { return blockIdx; }
    __warpglass_inline static dim3 thread_index() { return threadIdx; }
    __warpglass_inline static dim3 group_dim() { return blockDim; }
};
__warpglass_inline thread_block this_thread_block() { return {}; }

struct grid_group : thread_group {
    __warpglass_inline grid_group(thread_block __own = {})
        : thread_group(__grid, gridDim.x * gridDim.y * gridDim.z * __own.size(),
                       ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * __own.size() +
                           __own.thread_rank()) {}
};
__warpglass_inline grid_group this_grid() { return {}; }

// Some lanes of a wavefront. Each kind says which lane has a rank, and packs a ballot by rank.
template <class _Group> struct __lane_group : thread_group {
    __warpglass_inline __lane_group(unsigned __size, unsigned __rank) : thread_group(__lanes, __size, __rank) {}
    template <class _Type> __warpglass_inline _Type shfl(_Type __value, unsigned __from) const {
        return __warpglass_from(__value, __self().__lane_of(__from % size()));
    }
    template <class _Type> __warpglass_inline _Type shfl_up(_Type __value, unsigned __by) const {
        return __or_own(__value, thread_rank() - __by);
    }
    template <class _Type> __warpglass_inline _Type shfl_down(_Type __value, unsigned __by) const {
        return __or_own(__value, thread_rank() + __by);
    }
    template <class _Type> __warpglass_inline _Type shfl_xor(_Type __value, unsigned __by) const {
        return __or_own(__value, thread_rank() ^ __by);
    }
    __warpglass_inline __warpglass_mask ballot(int __vote) const { return __self().__packed(__ballot(__vote)); }
    __warpglass_inline int any(int __vote) const { return ballot(__vote) != 0; }
    __warpglass_inline int all(int __vote) const { return ballot(!__vote) == 0; }
    template <class _Type> __warpglass_inline __warpglass_mask match_any(_Type __value) const {
        return __self().__packed(__match_any(__value));
    }
    template <class _Type> __warpglass_inline __warpglass_mask match_all(_Type __value, int& __agree) const {
        __warpglass_mask __peers = match_any(__value);
        __agree = __peers == ballot(1);
        return __agree ? __peers : 0;
    }

private:
    __warpglass_inline const _Group& __self() const { return *static_cast<const _Group*>(this); }
    template <class _Type> __warpglass_inline _Type __or_own(_Type __value, unsigned __from) const {
        return __warpglass_from(__value, __self().__lane_of(__from < size() ? __from : thread_rank()));
    }
};

// The type of a tile may name its parent's, or leave that out.
template <unsigned _Size, class _Parent = void> struct thread_block_tile : thread_block_tile<_Size> {
    __warpglass_inline explicit thread_block_tile(const thread_group& __parent) : thread_block_tile<_Size>(__parent) {}
};
template <unsigned _Size> struct thread_block_tile<_Size, void> : __lane_group<thread_block_tile<_Size>> {
    static_assert(_Size && !(_Size & (_Size - 1)) && _Size <= warpSize,
                  "a tile's size is a power of two, and at most this device's warpSize");
    __warpglass_inline explicit thread_block_tile(const thread_group& __parent)
        : __lane_group<thread_block_tile<_Size>>(_Size, __parent.thread_rank() % _Size), __parent(__parent) {}
    __warpglass_inline static constexpr unsigned size() { return _Size; }
    __warpglass_inline unsigned meta_group_rank() const { return __parent.thread_rank() / _Size; }
    __warpglass_inline unsigned meta_group_size() const { return (__parent.size() + _Size - 1) / _Size; }

    __warpglass_inline static unsigned __lane_of(unsigned __rank) { return (__lane_id() & -_Size) + __rank; }
    __warpglass_inline static __warpglass_mask __packed(__warpglass_mask __votes) {
        return __votes >> __lane_of(0) & ~0ull >> (64 - _Size);
    }
    thread_group __parent;
};
template <unsigned _Size, class _Parent>
__warpglass_inline thread_block_tile<_Size, _Parent> tiled_partition(const _Parent& __parent) {
    return thread_block_tile<_Size, _Parent>(static_cast<const thread_group&>(__parent));
}
__warpglass_inline thread_group tiled_partition(const thread_group& __parent, unsigned __size) {
    return {thread_group::__lanes, __size, __parent.thread_rank() % __size};
}
__warpglass_inline thread_group this_thread() { return {thread_group::__lanes, 1, 0}; }

struct coalesced_group : __lane_group<coalesced_group> {
    __warpglass_inline explicit coalesced_group(__warpglass_mask __members)
        : __lane_group(__count(__members), __count(__members & __lanemask_lt())), __members(__members) {}
    // nvcc shows initialisers to the host's compiler, which has no __popcll.
    __warpglass_inline static unsigned __count(__warpglass_mask __lanes) { return __popcll(__lanes); }

    __warpglass_inline unsigned __lane_of(unsigned __rank) const {
        unsigned __low = __popc(unsigned(__members));
        return __rank < __low ? __fns(__members, 0, __rank + 1) : 32 + __fns(__members >> 32, 0, __rank - __low + 1);
    }
    __warpglass_inline __warpglass_mask __packed(__warpglass_mask __votes) const {
        __warpglass_mask __result = 0;
        for (__votes &= __members; __votes; __votes &= __votes - 1)
            __result |= 1ull << __popcll(__members & ((__votes & -__votes) - 1));
        return __result;
    }
    __warpglass_mask __members;
};
__warpglass_inline coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }
__warpglass_inline coalesced_group binary_partition(const coalesced_group& __whole, bool __side) {
    return coalesced_group(__ballot(1) & (__ballot(__side) ^ (__side ? 0 : ~0ull)) & __whole.__members);
}
template <unsigned _Size>
__warpglass_inline coalesced_group binary_partition(const thread_block_tile<_Size>& __tile, bool __side) {
    return binary_partition(coalesced_group(~0ull >> (64 - _Size) << __tile.__lane_of(0)), __side);
}
template <unsigned _Size> __warpglass_inline thread_block_tile<_Size> tiled_partition(const coalesced_group&) {
    static_assert(!_Size, "a tile of a coalesced group is not supported");
}
template <class _Size> __warpglass_inline thread_group tiled_partition(const coalesced_group&, _Size) {
    static_assert(!sizeof(_Size), "a tile of a coalesced group is not supported");
}

template <class _Group> __warpglass_inline void sync(const _Group& __group) { __group.sync(); }
template <class _Group> __warpglass_inline bool is_valid(const _Group& __group) { return __group.is_valid(); }
template <class _Group> __warpglass_inline unsigned group_size(const _Group& __group) { return __group.size(); }
template <class _Group> __warpglass_inline unsigned thread_rank(const _Group& __group) { return __group.thread_rank(); }

}  // namespace cooperative_groups
#endif
