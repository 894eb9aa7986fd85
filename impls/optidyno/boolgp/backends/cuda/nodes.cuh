// Gives a warp its program, a node at a time.
#pragma once
#include "rows.cuh"

#if COPY_BYTES

// Each warp has a copy in shared memory, after the rows, so that no node waits for a cache miss.
struct Source {
  u32 place, end;

  __device__ Source(const u8* __restrict__ program, u32 length) {
    uint4* copy = reinterpret_cast<uint4*>(rows + ROWS * ROW_WORDS + warp() * COPY_BYTES / 4);
    __syncwarp();
#pragma unroll 1
    for (u32 first = 0; first < length; first += 32 * sizeof(uint4))
      if (const u32 piece = first / sizeof(uint4) + lane(); piece * sizeof(uint4) < length)
        copy[piece] = reinterpret_cast<const uint4*>(program)[piece];
    __syncwarp();
    place = __shfl_sync(ALL_LANES, u32(__cvta_generic_to_shared(copy)), 0);
    end = place + length;
  }
  __device__ u32 read() const { return *static_cast<u8*>(__cvta_shared_to_generic(place)); }
};

#else

// Programs that may be too long to copy are read where they lie.
struct Source {
  const u8* program;
  u32 place = 0, end;

  __device__ Source(const u8* program, u32 length) : program(program), end(length) {}
  __device__ u32 read() const { return __ldg(program + min(place, end - 1)); }
};

#endif

// It reads one node ahead, while the one before is being run.
struct Nodes {
  Source source;
  u32 next = source.read();

  __device__ bool is_empty() const { return source.place == source.end; }
  __device__ u32 take() {
    const u32 code = next;
    ++source.place;
    next = source.read();
    return code;
  }
};
