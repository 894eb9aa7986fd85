// reference/breeding.py, with a warp for each child. Every lane takes the same draws and branches,
// and the lanes share the scanning and copying.
#include "search.cuh"

constexpr u32 ATTEMPTS = 8, MUTATION_DEPTH = 4, MAX_INITIAL_DEPTH = 16, SHARE_STEPS = 1 << 16;
constexpr u32 LEAF_ACCEPTANCE = (1ull << 32) / 9;

struct Stream {
  u64 key;
  u32 used = 0;
  __device__ u64 next() { return draw(key, used++); }
};

struct Parent {
  const u8* program;
  const u8* depths;
  u32 length;
};

struct Subtree {
  u32 start, end, depth, height;
  __device__ u32 size() const { return end - start; }
};

__device__ Parent pick_parent(const Search& search, Stream& stream) {
  const u64 place = below(stream.next(), search.population / TOURNAMENT);
  const u64 row = place * search.pitch;
  return {search.parents + row, search.depths + row, search.parent_lengths[place]};
}

__device__ Subtree pick_subtree(const Parent& parent, Stream& stream) {
  u32 root;
  for (u32 attempt = 0; attempt < ATTEMPTS; ++attempt) {
    const u64 word = stream.next();
    root = below(word, parent.length);
    if (parent.program[root] >= AND || u32(word >> 32) < LEAF_ACCEPTANCE) break;
  }
  // The subtree reaches back to the nearest node that is no deeper than its root.
  const u32 depth = parent.depths[root];
  u32 start = root, deepest = depth, inside;
  do {
    const u32 own = lane() < start ? parent.depths[start - 1 - lane()] : 0;
    const u32 outside = __ballot_sync(ALL_LANES, own <= depth);
    inside = outside ? __ffs(outside) - 1 : 32;
    if (lane() < inside) deepest = max(deepest, own);
    start -= inside;
  } while (inside == 32);
  for (u32 gap = 16; gap; gap /= 2)
    deepest = max(deepest, __shfl_xor_sync(ALL_LANES, deepest, gap));
  return {start, root + 1, depth, deepest - depth};
}

__device__ void copy(const u8* __restrict__ from, u32 count, u8* __restrict__ to) {
#pragma unroll 4
  for (u32 place = lane(); place < count; place += 32) to[place] = from[place];
}

// The mother without `cut`, around a gap of `size` nodes. Returns the child's length.
__device__ u32 copy_around(const Parent& mother, const Subtree& cut, u32 size, u8* child) {
  copy(mother.program, cut.start, child);
  copy(mother.program + cut.end, mother.length - cut.end, child + cut.start + size);
  return mother.length - cut.size() + size;
}

// One lane's work: each node depends on those before it.
__device__ u32 grow(const Search& search, Stream& stream, u32 depth, u32 room, bool is_full,
                    u8* tree) {
  u32 length = 0;
  if (lane() == 0) {
    u8 pending[2 * MAX_INITIAL_DEPTH + 1] = {0};
    for (u32 waiting = 1; waiting; ++length) {
      const u32 level = pending[--waiting];
      const u64 word = stream.next();
      const u32 gate = search.gate(below(word, search.gate_count));
      const bool fits = level < depth && length + 1 + waiting + arity(gate) <= room;
      const bool is_gate = fits && (is_full || level == 0 || word >> 63);
      tree[length] = is_gate ? gate : below(word, search.inputs);
      for (u32 operand = 0; is_gate && operand < arity(gate); ++operand)
        pending[waiting++] = level + 1;
    }
  }
  __syncwarp();
  length = __shfl_sync(ALL_LANES, length, 0);
  for (u32 place = lane(); place < length / 2; place += 32) {
    const u8 code = tree[place];
    tree[place] = tree[length - 1 - place];
    tree[length - 1 - place] = code;
  }
  return length;
}

__device__ u32 mutate_one_node(const Search& search, Stream& stream, const Parent& mother,
                               u8* child) {
  const u32 place = below(stream.next(), mother.length);
  const u64 word = stream.next();
  u32 code = mother.program[place];
  if (arity(code) == 0) {
    code = (code + 1 + below(word, search.inputs - 1)) % search.inputs;
  } else if (arity(code) == 2) {
    const u32 last = search.binary_gates - 1, other = search.gate(below(word, last));
    code = other == code ? search.gate(last) : other;
  }
  if (lane() == 0) child[place] = code;
  return copy_around(mother, {place, place + 1}, 1, child);
}

__device__ u32 make_child(const Search& search, u32 member, u8* child) {
  Stream stream{draw(search.generation_key(), 2 * member)};
  if (search.status->generations == 0) {
    const u32 depth = search.shallowest + member / 2 % (search.deepest - search.shallowest + 1);
    return grow(search, stream, depth, search.max_nodes, member % 2, child);
  }
  const u32 choice = below(stream.next(), SHARE_STEPS);
  const Parent mother = pick_parent(search, stream);
  if (choice < search.crossover_limit) {
    const Parent father = pick_parent(search, stream);
    for (u32 attempt = 0; attempt < ATTEMPTS; ++attempt) {
      const Subtree cut = pick_subtree(mother, stream), graft = pick_subtree(father, stream);
      const bool is_small = mother.length - cut.size() + graft.size() <= search.max_nodes;
      if (is_small && cut.depth + graft.height <= search.max_depth) {
        copy(father.program + graft.start, graft.size(), child + cut.start);
        return copy_around(mother, cut, graft.size(), child);
      }
    }
  } else if (choice < search.mutation_limit) {
    const Subtree cut = pick_subtree(mother, stream);
    const u32 depth = min(MUTATION_DEPTH, search.max_depth - cut.depth);
    const u32 room = search.max_nodes - (mother.length - cut.size());
    return copy_around(mother, cut, grow(search, stream, depth, room, false, child + cut.start),
                       child);
  }
  return mutate_one_node(search, stream, mother, child);
}

extern "C" __global__ void breed(const Search search) {
  const u32 member = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  if (search.status->is_candidate || member >= search.population) return;
  u8* child = search.children + u64(member) * search.pitch;
  const u32 length = make_child(search, member, child);
  if (lane() < -length % 16) child[length + lane()] = 0;  // selection.cu reads 16 bytes at once
  if (lane() == 0) {
    search.lengths[member] = length;
    search.errors[member] = 0;
  }
}
