// A cluster of BLOCKS blocks that can write to each other's shared memory (compute capability 9.0
// and up). With one block, these reduce to their ordinary meanings on any GPU.
#pragma once

#if BLOCKS > 1
#define CLUSTERED __cluster_dims__(BLOCKS, 1, 1)

// The two halves of a barrier that orders no writes. Work between them hides its latency.
__device__ __forceinline__ void cluster_arrive() {
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

__device__ __forceinline__ void cluster_wait() {
  asm volatile("barrier.cluster.wait;" ::: "memory");
}

__device__ __forceinline__ void cluster_sync() {
  asm volatile("barrier.cluster.arrive.release;" ::: "memory");
  cluster_wait();
}

// The same place in another block's shared memory.
template <typename T>
__device__ __forceinline__ T* in_block(unsigned block, T* own) {
  T* theirs;
  asm("mapa.u64 %0, %1, %2;" : "=l"(theirs) : "l"(own), "r"(block));
  return theirs;
}

#else
#define CLUSTERED

__device__ __forceinline__ void cluster_arrive() {}
__device__ __forceinline__ void cluster_wait() {}
__device__ __forceinline__ void cluster_sync() { __syncthreads(); }

template <typename T>
__device__ __forceinline__ T* in_block(unsigned, T* own) {
  return own;
}
#endif
