// Blocks that evaluate one point together. The includer defines TEAM_THREADS, the size of a block,
// and BANK_WORDS. A team of several blocks must be launched cooperatively.
#pragma once

constexpr unsigned WARP = 32, ALL_LANES = ~0u;

// The reductions of compiler/passes/reductions.py. The extremes pass NaN on.
struct Sum {
  template <typename T> static __device__ T of(T a, T b) { return a + b; }
};
struct Least {
  template <typename T> static __device__ T of(T a, T b) { return a < b || a != a ? a : b; }
};
struct Greatest {
  template <typename T> static __device__ T of(T a, T b) { return b < a || a != a ? a : b; }
};
using All = Least;
using Any = Greatest;

__device__ __forceinline__ int lane() { return threadIdx.x % WARP; }

// Of the first `count` lanes, by halves. Every lane gets the same bits.
template <typename Reduction, typename T>
__device__ __forceinline__ T across_lanes(T value, unsigned count = WARP) {
#pragma unroll
  for (unsigned half = WARP / 2; half > 0; half /= 2) {
    const T other = __shfl_down_sync(ALL_LANES, value, half);
    if (lane() + half < count) value = Reduction::of(value, other);
  }
  return __shfl_sync(ALL_LANES, value, 0);
}

// It starts as zeros, and is ready for use again after each meeting.
struct alignas(128) Barrier {
  unsigned arrivals, meetings;
};

// Its memory is two banks, through which threads pass results, and then the buffers. The banks
// take turns, so that a thread may write to one while slower threads still read the other.
struct Team {
  unsigned block, blocks;
  Barrier* barrier;
  long long* memory;
  unsigned bank = 0;

  __device__ bool is_leader() const { return block == 0 && threadIdx.x == 0; }
  __device__ int warp() const { return (block * TEAM_THREADS + threadIdx.x) / WARP; }
  __device__ int warps() const { return blocks * (TEAM_THREADS / WARP); }

  // Waits for all its threads, and makes what they wrote visible.
  __device__ void sync() const {
    __syncthreads();
    if (blocks == 1) return;
    if (threadIdx.x == 0) {
      const volatile unsigned& meetings = barrier->meetings;
      const unsigned before = meetings;
      __threadfence();
      if (atomicInc(&barrier->arrivals, blocks - 1) == blocks - 1) {
        __threadfence();
        atomicAdd(&barrier->meetings, 1);
      }
      while (meetings == before) continue;
      __threadfence();
    }
    __syncthreads();
  }

  template <typename T> __device__ T* buffer(long long word) const {
    return reinterpret_cast<T*>(memory + 2 * BANK_WORDS + word);
  }

  template <typename T> __device__ void put(long long word, T value) const {
    *reinterpret_cast<volatile T*>(memory + bank + word) = value;
  }

  template <typename T> __device__ T get(long long word) const {
    return *reinterpret_cast<const volatile T*>(memory + bank + word);
  }

  __device__ void change_banks() { bank = BANK_WORDS - bank; }

  // Combines so many words of the bank. Each block does so for itself, in the same order.
  template <typename Reduction, typename T> __device__ T total(int first, int count) const {
    constexpr int WARPS = TEAM_THREADS / WARP;
    __shared__ T of_warps[WARPS];
    const int warp = threadIdx.x / WARP, left = count - warp * int(WARP);
    if (left > 0) {
      T value = get<T>(first + min(int(threadIdx.x), count - 1));
      for (int word = threadIdx.x + TEAM_THREADS; word < count; word += TEAM_THREADS)
        value = Reduction::of(value, get<T>(first + word));
      of_warps[warp] = across_lanes<Reduction>(value, min(left, int(WARP)));
    }
    __syncthreads();
    T value = of_warps[0];
    for (int other = 1; other < WARPS && other * int(WARP) < count; ++other)
      value = Reduction::of(value, of_warps[other]);
    __syncthreads();
    return value;
  }
};
