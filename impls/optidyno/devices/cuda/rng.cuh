// The counter-based generator of rng.py.
#pragma once

using u32 = unsigned int;
using u64 = unsigned long long;

__device__ __forceinline__ u64 draw(u64 key, u64 counter) {
  u64 z = key + (counter + 1) * 0x9E3779B97F4A7C15ull;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
  return z ^ (z >> 31);
}

// In [0, 1), from the top 53 bits.
__device__ __forceinline__ double uniform(u64 word) { return double(word >> 11) * 0x1p-53; }

// A number from 0 to limit - 1, from the low 32 bits.
__device__ __forceinline__ u32 below(u64 word, u32 limit) { return __umulhi(u32(word), limit); }
