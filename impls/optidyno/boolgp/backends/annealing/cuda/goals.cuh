// Where a gate must be 0 and 1, and the literals that meet such a goal. A goal is two of the spare
// rows, by number. Each has a list of the literals that cover it. A search gives each lane a
// literal.
#pragma once
#include "chain.cuh"

constexpr int UNLISTED = -1, NONE = -1;

struct Goal {
  u32 zeros, ones;
  __device__ u32 side(u32 value) const { return value ? ones : zeros; }
};

struct Goals : Chain {
  using Chain::Chain;

  __device__ __forceinline__ u32* goal_row(u32 number) const {
    return row(2 * batch.signals + number);
  }
  __device__ __forceinline__ u16* list_of(u32 number) const {
    return covers + number * 2 * batch.signals;
  }

  // Sorts the other gates into candidates and those downstream of the one at that place.
  __device__ __forceinline__ void split(u32 place) {
#pragma unroll 1
    for (u32 earlier = lane(); earlier < place; earlier += 32)
      candidates[inputs + earlier] = order[earlier];
    candidate_count = inputs + place, downstream_count = 0;
    if (lane() == 0) marks[order[place]] = 1;
#pragma unroll 1
    for (u32 start = place + 1; start < size; start += 32) {
      const bool is_gate = start + lane() < size;
      const u32 signal = order[is_gate ? start + lane() : place];
      const Gate gate = gates[signal];
      u32 marked = 0;
      while (true) {  // a mark passes one level down these 32 in each turn
        __syncwarp();
        const u32 now = ballot(is_gate && reads_marked(gate));
        if (now == marked) break;
        __syncwarp();
        if (((marked = now) >> lane()) & 1) marks[signal] = 1;
      }
      const u32 others = ballot(is_gate) & ~marked;
      if (marked >> lane() & 1)
        downstream[downstream_count + __popc(marked & lanes_before())] = signal;
      if (others >> lane() & 1)
        candidates[candidate_count + __popc(others & lanes_before())] = signal;
      downstream_count += __popc(marked), candidate_count += __popc(others);
    }
    __syncwarp();
  }

  __device__ __forceinline__ int deadline_of(u32 signal) const {
    u16* distances = stack;
    if (batch.delay && lane() == 0) {
      distances[signal] = 0;
#pragma unroll 1
      for (u32 place = 0; place < downstream_count; ++place) {
        const Gate gate = gates[downstream[place]];
        const auto beyond = [&](u32 literal) {
          return marks[literal >> 1] ? distances[literal >> 1] + 1 : 0;
        };
        distances[downstream[place]] =
            max(max(beyond(gate.first), beyond(gate.second)), beyond(gate.last));
      }
    }
    __syncwarp();
    int due = NEVER;
#pragma unroll 1
    for (u32 output = lane(); output < output_count; output += 32) {
      const u32 source = outputs[output] >> 1;
      if (marks[source]) due = min(due, deadlines[output] - (batch.delay ? distances[source] : 0));
    }
    for (u32 gap = 16; gap; gap /= 2) due = min(due, __shfl_xor_sync(ALL_LANES, due, gap));
    __syncwarp();
    return max(due, arrivals[signal]);
  }

  // Fills rows 0 and 1. Returns a constant's value if that would do, or else NONE.
  __device__ __forceinline__ int set_goal(u32 signal) const {
    u32 *zeros = goal_row(0), *ones = goal_row(1);
    bool is_output = false;
#pragma unroll 1
    for (u32 output = lane(); output < output_count && !HAS_CARES; output += 32)
      is_output |= outputs[output] >> 1 == signal;
    is_output = any_lane(is_output);
    for (const u32 word : OwnWords())
      row(batch.signals + signal)[word] = ~row(signal)[word], ones[word] = filled(is_output);
    simulate(downstream, is_output ? 0 : downstream_count, batch.signals);
#pragma unroll 1
    for (u32 start = 0; start < output_count && !is_output; start += 32) {
      const u32 own = outputs[min(start + lane(), output_count - 1)] >> 1;
      for (u32 left = ballot(start + lane() < output_count && marks[own]); left; left &= left - 1) {
        const u32 place = __ffs(left) - 1, source = from_lane(own, place);
        const u32* cares = sample + (batch.inputs + start + place) * WORDS;
        for (const u32 word : OwnWords())
          ones[word] |= (row(source)[word] ^ row(batch.signals + source)[word]) &
                        (HAS_CARES ? cares[word] : ALL_LANES);
      }
    }
    u32 any_zeros = 0, any_ones = 0;
    for (const u32 word : OwnWords()) {
      any_zeros |= zeros[word] = ones[word] & ~row(signal)[word];
      any_ones |= ones[word] &= row(signal)[word];
    }
    if (lane() < 2) cover_counts[lane()] = UNLISTED;
    __syncwarp();
    return !any_lane(any_ones) ? 0 : !any_lane(any_zeros) ? 1 : NONE;
  }

  // Whether each lane's literal is 1 on some case of a goal's row, and whether it is 0 on some. A
  // group of lanes reads one literal's row after another, so that their loads are side by side.
  // All lanes must call it together.
  __device__ __forceinline__ uint2 meets(u32 literal, u32 number) const {
    constexpr u32 PIECES = WORDS / 4, GROUP = PIECES % 8 == 0 ? 8 : PIECES % 4 == 0 ? 4 : 2;
    const u32 seat = lane() % GROUP;
    u32 found = 0;  // two bits for each of the group's literals
#pragma unroll 1
    for (u32 piece = seat; piece - seat < PIECES; piece += GROUP) {
      const uint4 cases = reinterpret_cast<const uint4*>(goal_row(number))[piece];
#pragma unroll
      for (u32 turn = 0; turn < GROUP; ++turn) {
        const u32 signal = __shfl_sync(ALL_LANES, literal >> 1, turn, GROUP);
        const uint4 own = reinterpret_cast<const uint4*>(row(signal))[piece];
        if (own.x & cases.x | own.y & cases.y | own.z & cases.z | own.w & cases.w)
          found |= 1 << 2 * turn;
        if (~own.x & cases.x | ~own.y & cases.y | ~own.z & cases.z | ~own.w & cases.w)
          found |= 2 << 2 * turn;
      }
    }
    for (u32 gap = 1; gap < GROUP; gap *= 2) found |= __shfl_xor_sync(ALL_LANES, found, gap);
    found >>= 2 * seat;
    return {found >> literal % 2 & 1, found >> 1 - literal % 2 & 1};
  }

  __device__ __forceinline__ u32 count_covers(u32 number) const {
    if (cover_counts[number] != UNLISTED) return cover_counts[number];
    u32 count = 0;
#pragma unroll 1
    for (u32 start = 0; start < candidate_count; start += 32) {
      const u32 signal = candidates[min(start + lane(), candidate_count - 1)];
      const bool is_early = start + lane() < candidate_count && arrivals[signal] <= deadline;
      const uint2 met = meets(2 * signal, number);
      const u32 plain = ballot(is_early && !met.y), inverted = ballot(is_early && !met.x);
      u16* home = list_of(number) + count + __popc(plain & lanes_before()) +
                  __popc(inverted & lanes_before());
      if (plain >> lane() & 1) *home++ = 2 * signal;
      if (inverted >> lane() & 1) *home = 2 * signal + 1;
      count += __popc(plain) + __popc(inverted);
    }
    __syncwarp();
    if (lane() == 0) cover_counts[number] = count;
    __syncwarp();
    return count;
  }

  // A random literal that meets a goal, or NONE.
  __device__ __forceinline__ int find(Goal goal, u32 polarity, int skipped) {
    const u32 count = count_covers(goal.ones), first = random(count);
#pragma unroll 1
    for (u32 start = 0; start < count; start += 32) {
      const u32 place = first + min(start + lane(), count - 1);
      const u32 literal = list_of(goal.ones)[place < count ? place : place - count];
      const bool is_allowed = polarity != (~literal & 1) && int(literal >> 1) != skipped;
      if (const u32 lanes = ballot(!meets(literal, goal.zeros).x && is_allowed))
        return from_lane(literal, __ffs(lanes) - 1);
    }
    return NONE;
  }

  // The goal of a link's last operand. An AND's keeps one row, and with it that row's list.
  __device__ __forceinline__ Goal narrow(Goal goal, Gate link, u32 level) const {
    const Goal next{2 * level + 2, 2 * level + 3};
    const u32 table = link.code == XOR ? 0x5A : link.code;
    __syncwarp();
    for (const u32 word : OwnWords()) {
      const u32 first = value(link.first, word);
      if (link.code <= NAND) {
        goal_row(next.zeros)[word] = goal_row(goal.side(link.code))[word] & first;
      } else {
        const u32 second = value(link.second, word);
        const u32 low = cofactor(table, first, second), high = cofactor(table >> 1, first, second);
        const u32 zeros = goal_row(goal.zeros)[word], ones = goal_row(goal.ones)[word];
        goal_row(next.zeros)[word] = (low ^ high) & choose(high, zeros, ones);
        goal_row(next.ones)[word] = (low ^ high) & choose(high, ones, zeros);
      }
    }
    if (lane() < 2) cover_counts[next.zeros + lane()] = UNLISTED;
    __syncwarp();
    return link.code <= NAND ? Goal{next.zeros, goal.side(1 - link.code)} : next;
  }
};
