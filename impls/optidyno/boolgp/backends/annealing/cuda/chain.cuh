// One chain's circuit and rows of values, as reference/chain.py has them. A warp owns it. Its lanes
// take the same draws and branches, and share out the gates or the words of a row.
#pragma once
#include "problem.cuh"  // the constants of batch.py
#include "rng.cuh"

using u8 = unsigned char;
using u16 = unsigned short;

constexpr u32 ALL_LANES = 0xFFFFFFFF;

// Batch in batch.py. run.py fills it in.
struct Batch {
  long long* fields;
  int4* gates;
  int* outputs;
  const int* arrivals;
  const int* deadlines;
  u32* samples;
  const u32* table;
  const int* links;
  u8* memory;  // what does not fit in shared memory
  u32 signals, most_outputs, inputs, blocks, delay;
  u32 xor_weight, free_inverters, ands, xor_polarity, row_bytes, list_bytes;
};

struct alignas(8) Gate {
  u16 first, second, last, code;
  __device__ u32 operand(u32 place) const {
    return place == 0 ? first : place == 1 ? second : last;
  }
};

__device__ __forceinline__ u32 lane() { return threadIdx.x; }
__device__ __forceinline__ u32 lanes_before() { return (1u << lane()) - 1; }
__device__ __forceinline__ u32 filled(u32 bit) { return -(bit & 1); }
__device__ __forceinline__ u32 ballot(bool vote) { return __ballot_sync(ALL_LANES, vote); }
__device__ __forceinline__ bool any_lane(bool vote) { return __any_sync(ALL_LANES, vote); }
__device__ __forceinline__ u32 from_lane(u32 own, u32 source) {
  return __shfl_sync(ALL_LANES, own, source);
}

// The words of a row that a lane works on.
struct OwnWords {
  u32 first = 0;
  __device__ OwnWords begin() const { return {}; }
  __device__ OwnWords end() const { return {}; }
  __device__ bool operator!=(OwnWords) const {
    return first < WORDS && (WORDS % 32 == 0 || **this < WORDS);
  }
  __device__ u32 operator*() const { return first + lane(); }
  __device__ void operator++() { first += 32; }
};

// Not inlined, since there are many draws, and the kernel is bound by its instruction cache.
__device__ __noinline__ u32 draw_for_each_lane(u64 key, u32 first) {
  return draw(key, first + lane());
}

__device__ __forceinline__ u32 choose(u32 condition, u32 then, u32 otherwise) {
  return (condition & then) | (~condition & otherwise);
}

// A lookup's value where its last operand is 0. Halve the table for where it is 1.
__device__ __forceinline__ u32 cofactor(u32 table, u32 first, u32 second) {
  return choose(first, choose(second, filled(table >> 6), filled(table >> 4)),
                choose(second, filled(table >> 2), filled(table)));
}

struct Chain {
  const Batch& batch;
  long long* fields;
  int4* stored_gates;
  int* outputs;  // these change so seldom that they stay in global memory
  int* stored_outputs;
  const int* deadlines;
  u32* sample;
  u32* rows;  // each signal's value, then each with the move's gate flipped, then the spare rows
  Gate *gates, *links;
  int *uses, *arrivals, *cover_counts;
  u16 *order, *spares, *candidates, *downstream, *stack, *covers;
  u8* marks;  // set, during a move, for the gate and all downstream of it
  u64 key;
  u32 first_gate, inputs, output_count, link_kinds;
  u32 draws = 0, first_drawn = -32, drawn;  // the lanes take 32 draws at a time
  u32 size, spare_count, candidate_count, downstream_count;
  int deadline;

  __device__ __forceinline__ Chain(const Batch& given, u8* row_memory, u8* lists) : batch(given) {
    const u64 number = blockIdx.x;
    const u32 signals = batch.signals, given_rows = batch.inputs + HAS_CARES * batch.most_outputs;
    fields = batch.fields + number * FIELDS;
    stored_gates = batch.gates + number * signals;
    stored_outputs = batch.outputs + number * batch.most_outputs;
    outputs = stored_outputs + u64(gridDim.x) * batch.most_outputs;
    deadlines = batch.deadlines + number * batch.most_outputs;
    sample = batch.samples + number * given_rows * WORDS;
    rows = reinterpret_cast<u32*>(row_memory);
    gates = reinterpret_cast<Gate*>(lists), links = gates + signals;
    uses = reinterpret_cast<int*>(links + LINKS), arrivals = uses + signals;
    cover_counts = arrivals + signals;
    order = reinterpret_cast<u16*>(cover_counts + GOAL_ROWS), spares = order + signals;
    candidates = spares + signals, downstream = candidates + signals;
    stack = downstream + signals, marks = reinterpret_cast<u8*>(stack + signals);
    covers = reinterpret_cast<u16*>(row(2 * signals + GOAL_ROWS));
    first_gate = batch.inputs + 2;
    key = fields[KEY], inputs = fields[INPUTS], output_count = fields[OUTPUTS];
    link_kinds = fields[LINK_KINDS];
#pragma unroll 1
    for (u32 signal = lane(); signal < first_gate; signal += 32) {
      const bool has_time = IS_TIMED && signal < batch.inputs;
      arrivals[signal] = has_time ? batch.arrivals[number * batch.inputs + signal] : 0;
      candidates[signal] = signal;
    }
  }

  __device__ __forceinline__ u32 random(u32 limit) {
    if (++draws - first_drawn >= 32) drawn = draw_for_each_lane(key, first_drawn = draws);
    return below(from_lane(drawn, draws - first_drawn), limit);
  }
  __device__ __forceinline__ int weight(u32 code) const {
    return code == XOR ? batch.xor_weight : WEIGHT;
  }
  __device__ __forceinline__ u32* row(u32 number) const { return rows + number * WORDS; }
  __device__ __forceinline__ u32 value(u32 literal, u32 word) const {
    return row(literal >> 1)[word] ^ filled(literal);
  }
  __device__ __forceinline__ bool reads_marked(Gate gate) const {
    return marks[gate.first >> 1] | (HAS_LOOKUPS && marks[gate.second >> 1]) |
           marks[gate.last >> 1];
  }
  __device__ __forceinline__ int time_of(Gate gate) const {
    return batch.delay + max(max(arrivals[gate.first >> 1], arrivals[gate.second >> 1]),
                             arrivals[gate.last >> 1]);
  }

  // The operands are literals of rows. A lane reads only words that it wrote, so needs no barrier.
  __device__ __forceinline__ u32 apply(u32 first, u32 second, u32 last, u32 code, u32 word) const {
    const u32 left = value(first, word), right = value(last, word);
    if (!HAS_LOOKUPS || code < LOOKUP)
      return code == XOR ? left ^ right : (left & right) ^ filled(code);
    const u32 middle = value(second, word);
    return choose(right, cofactor(code >> 1, left, middle), cofactor(code, left, middle));
  }

  // Writes gates' values `shift` rows further on, and reads marked operands there too. The lanes
  // look up 32 gates at once, which leaves only the rows' own latency between one and the next.
  __device__ __forceinline__ void simulate(const u16* signals, u32 count, u32 shift) const {
#pragma unroll 1
    for (u32 start = 0; start < count; start += 32) {
      const u32 signal = signals[min(start + lane(), count - 1)];
      const Gate gate = gates[signal];
      const auto shifted = [&](u32 literal) { return literal + 2 * shift * marks[literal >> 1]; };
      const u32 ends = shifted(gate.first) | shifted(gate.last) << 16;
      const u32 rest = signal + shift | gate.code << 16, second = shifted(gate.second);
#pragma unroll 2
      for (u32 place = 0; place < min(count - start, 32u); ++place) {
        const u32 pair = from_lane(ends, place), other = from_lane(rest, place);
        const u32 middle = HAS_LOOKUPS ? from_lane(second, place) : 0;
        for (const u32 word : OwnWords())
          row(other & 0xFFFF)[word] = apply(pair & 0xFFFF, middle, pair >> 16, other >> 16, word);
      }
    }
  }

  // Gives a signal that gate's value, and says whether that changed it.
  __device__ __forceinline__ bool update(u32 signal, Gate gate) const {
    u32 changes = 0;
    for (const u32 word : OwnWords()) {
      const u32 now = apply(gate.first, gate.second, gate.last, gate.code, word);
      changes |= now ^ row(signal)[word];
      row(signal)[word] = now;
    }
    return any_lane(changes);
  }

  // Adds or removes a use of `count` operands of a gate, from `first` on. Returns the weight of the
  // gates that so come to life, or die.
  __device__ __forceinline__ int use(Gate gate, u32 first, u32 count, int change) const {
    u32 signal = gate.operand(lane()) >> 1, waiting = 0;
    bool is_taken = lane() - first < count;
    int total = 0;
    while (true) {  // three lanes take each gate that waits
      const bool has_turned =
          is_taken && atomicAdd(uses + signal, change) == (change < 0) && signal >= first_gate;
      const u32 turned = ballot(has_turned);
      if (!(turned | waiting)) return total;
      if (has_turned) stack[waiting + __popc(turned & lanes_before())] = signal;
      const u32 xors = __popc(ballot(has_turned && gates[signal].code == XOR));
      total += WEIGHT * (__popc(turned) - xors) + batch.xor_weight * xors;
      waiting += __popc(turned);
      __syncwarp();
      const u32 taken = min(waiting, 10);
      waiting -= taken, is_taken = lane() < 3 * taken;
      if (is_taken) signal = gates[stack[waiting + lane() / 3]].operand(lane() % 3) >> 1;
      __syncwarp();
    }
  }

  __device__ __forceinline__ void update_arrivals(const u16* signals, u32 count) const {
    __syncwarp();
#pragma unroll 1
    for (u32 place = 0; place < count * IS_TIMED && lane() == 0; ++place)
      arrivals[signals[place]] = time_of(gates[signals[place]]);
    __syncwarp();
  }

  __device__ __forceinline__ void set_marks(u8 mark) const {
    __syncwarp();
#pragma unroll 1
    for (u32 signal = lane(); signal < batch.signals; signal += 32) marks[signal] = mark;
    __syncwarp();
  }

  // Runs the whole circuit on a block of cases.
  __device__ __forceinline__ void run(const u32* block, u32 shift) const {
    set_marks(1);
    for (const u32 word : OwnWords()) {
#pragma unroll 4
      for (u32 signal = 0; signal < batch.inputs; ++signal)
        row(signal + shift)[word] = block[signal * WORDS + word];
      row(batch.inputs + shift)[word] = 0, row(batch.inputs + 1 + shift)[word] = ALL_LANES;
    }
    simulate(order, size, shift);
    set_marks(0);
  }

  // Takes the circuit that the batch holds.
  __device__ __forceinline__ void restore() {
    __syncwarp();
    size = fields[SIZE], spare_count = batch.signals - first_gate - size;
#pragma unroll 1
    for (u32 signal = lane(); signal < batch.signals; signal += 32) {
      uses[signal] = 0, spares[signal] = batch.signals - 1 - signal;
      if (signal >= first_gate) arrivals[signal] = 0;
    }
    __syncwarp();
#pragma unroll 1
    for (u32 place = lane(); place < size; place += 32) {
      const int4 given = stored_gates[first_gate + place];
      gates[first_gate + place] = {u16(given.x), u16(given.y), u16(given.z), u16(given.w)};
      order[place] = first_gate + place;
      atomicAdd(uses + given.x / 2, 1), atomicAdd(uses + given.y / 2, 1);
      atomicAdd(uses + given.z / 2, 1);
    }
#pragma unroll 1
    for (u32 output = lane(); output < output_count; output += 32)
      atomicAdd(uses + (outputs[output] = stored_outputs[output]) / 2, 1);
    update_arrivals(order, size);
    run(sample, 0);
  }

  // Gives the batch the circuit, with its gates numbered in order.
  __device__ __forceinline__ void save() const {
    __syncwarp();
#pragma unroll 1
    for (u32 place = lane(); place < size; place += 32) stack[order[place]] = first_gate + place;
    __syncwarp();
    const auto renamed = [&](int literal) {
      return literal / 2 < first_gate ? literal : 2 * stack[literal / 2] + literal % 2;
    };
#pragma unroll 1
    for (u32 place = lane(); place < size; place += 32) {
      const Gate gate = gates[order[place]];
      stored_gates[first_gate + place] = {renamed(gate.first), renamed(gate.second),
                                          renamed(gate.last), gate.code};
    }
#pragma unroll 1
    for (u32 output = lane(); output < output_count; output += 32)
      stored_outputs[output] = renamed(outputs[output]);
    if (lane() == 0) fields[SIZE] = size;
    __syncwarp();
  }

  // Checks a block of the table. The first case that is wrong, if any is, replaces case `slot`.
  __device__ __forceinline__ bool learn_from_mistake(u32 number, u32 slot) const {
    const u32 given = batch.inputs + HAS_CARES * output_count;
    const u32* block = batch.table + u64(number) * (given + output_count) * WORDS;
    run(block, batch.signals);
    for (u32 start = 0; start < WORDS; start += 32) {
      const u32 word = min(start + lane(), WORDS - 1);
      u32 wrong = 0;
#pragma unroll 1
      for (u32 output = 0; output < output_count; ++output) {
        const u32 cares = HAS_CARES ? block[(batch.inputs + output) * WORDS + word] : ALL_LANES;
        wrong |= cares & (value(outputs[output] + 2 * batch.signals, word) ^
                          block[(given + output) * WORDS + word]);
      }
      if (const u32 lanes = ballot(wrong)) {
        const u32 source = __ffs(lanes) - 1, bit = __ffs(from_lane(wrong, source)) - 1;
#pragma unroll 1
        for (u32 line = lane(); line < given; line += 32) {
          u32& home = sample[line * WORDS + slot / 32];
          home = choose(1u << slot % 32, filled(block[line * WORDS + start + source] >> bit), home);
        }
        return true;
      }
    }
    return false;
  }
};
