// A move, with the same draws as reference/moves.py, which describes it.
#pragma once
#include "goals.cuh"

constexpr u16 NO_CODE = 0xFFFF;

__device__ __forceinline__ Gate link_of(u32 first, u32 second, u32 code) {
  return {u16(first), u16(second), 0, u16(code)};
}

struct Moves : Goals {
  using Goals::Goals;

  __device__ __forceinline__ bool is_allowed(u32 code, u32 literal) const {
    return batch.ands >> (2 * code + literal % 2) & 1;
  }

  // The entrant that leaves the fewest cases to the last operand. Four lanes count for each.
  __device__ __forceinline__ u32 tournament(Goal goal, u32 code, u32 count) {
    static_assert(TOURNAMENT == 8);
    const u32 entrant = lane() / 4;
    const u32 literal = list_of(
        goal.side(1 - code))[below(from_lane(draw_for_each_lane(key, draws + 1), entrant), count)];
    draws += TOURNAMENT;
    u32 loose = 0;
#pragma unroll 2
    for (u32 word = 2 * (lane() % 4); word < WORDS; word += 8) {
      const u64 own = *reinterpret_cast<const u64*>(row(literal >> 1) + word) ^ -u64(literal % 2);
      loose += __popcll(own & *reinterpret_cast<const u64*>(goal_row(goal.side(code)) + word));
    }
    for (u32 gap = 1; gap < 4; gap *= 2) loose += __shfl_xor_sync(ALL_LANES, loose, gap);
    u32 least = (is_allowed(code, literal) ? loose : 1 << 24) << 5 | lane();
    for (u32 gap = 4; gap < 32; gap *= 2)
      least = min(least, __shfl_xor_sync(ALL_LANES, least, gap));
    return from_lane(literal, least % 32);
  }

  __device__ __forceinline__ Gate and_link(Gate gate, Goal goal, u32 level) {
    u32 literal, code = gate.code;
    if (level == 0 && code <= NAND && random(16) < KEEP) {
      literal = gate.operand(2 * random(2));
      while (literal >> 1 >= first_gate && gates[literal >> 1].code == literal % 2 &&
             random(16) < DESCEND)
        literal = gates[literal >> 1].operand(2 * random(2));
    } else {
      u32 for_nand, for_and = 0;
#pragma unroll 1
      for (u32 side = 0; side < 2; ++side)
        for_nand = for_and, for_and = count_covers(goal.side(side));
      code = random(for_nand + for_and) < for_nand ? NAND : AND;
      if (!for_nand && !for_and) return link_of(0, 0, NO_CODE);
      literal = tournament(goal, code, code == NAND ? for_nand : for_and);
    }
    return link_of(literal, literal, is_allowed(code, literal) ? code : NO_CODE);
  }

  __device__ __forceinline__ u32 nearby(Gate gate) {
    if (!random(4)) return 2 * candidates[random(candidate_count)];
    u32 signal = gate.operand(random(3)) >> 1;
    while (signal >= first_gate && !random(2)) signal = gates[signal].operand(random(3)) >> 1;
    return 2 * signal;
  }

  __device__ __forceinline__ u32 table_for(Goal goal, u32 first, u32 second) {
    const u32 coins = random(16);
    u32 table = 0;
    for (u32 cell = 0; cell < 4; ++cell) {
      u32 zeros = 0, ones = 0;
      for (const u32 word : OwnWords()) {
        const u32 cases = value(first ^ (cell < 2), word) & value(second ^ (cell % 2 == 0), word);
        zeros |= cases & goal_row(goal.zeros)[word], ones |= cases & goal_row(goal.ones)[word];
      }
      const bool has_zeros = any_lane(zeros), has_ones = any_lane(ones);
      table |= (has_zeros == has_ones ? 1 + (coins >> cell & 1) : 3 * has_ones) << 2 * cell;
    }
    return table;
  }

  __device__ __forceinline__ Gate make_link(Gate gate, u32 kind, Goal goal, u32 level) {
    if (kind == AND_LINK) return and_link(gate, goal, level);
    if (kind == NOT_LINK) return link_of(2 * first_gate - 2, 2 * first_gate - 2, NAND);
    const u32 first = nearby(gate);
    if (!HAS_LOOKUPS || kind == XOR_LINK) return link_of(first, first, XOR);
    if (kind == IF_LINK) {
      const u32 side = random(2);
      const int second =
          find(narrow(goal, link_of(first ^ side, first, LOOKUP + 0xA0), level), 0, NONE);
      return link_of(first, second, second == NONE ? NO_CODE : side ? IF_ELSE : IF_THEN);
    }
    const u32 second = nearby(gate), table = table_for(goal, first, second);
    return link_of(first, second, first == second ? NO_CODE : LOOKUP + table);
  }

  __device__ __forceinline__ static int repeat_of(Gate gate, Gate link) {
    const int left = gate.first >> 1, right = gate.last >> 1, known = link.first >> 1;
    const bool is_same =
        link.code == gate.code && link.code < LOOKUP && (known == left || known == right);
    return is_same ? left + right - known : NONE;
  }

  // Returns how many links it built, whose operands are then in use, or else 0.
  __device__ __forceinline__ u32 propose(Gate gate, int budget) {
    Goal goal{0, 1};
    u32 count = 0;
    int time = 0;
    while (count < LINKS) {
      const u32 kind = batch.links[random(link_kinds)];
      if ((budget -= weight(kind == XOR_LINK ? XOR : AND)) < 0) break;
      Gate link = make_link(gate, kind, goal, count);
      if (link.code == NO_CODE) break;
      const u32 polarity = batch.free_inverters ? ANY
                           : link.code == XOR   ? batch.xor_polarity
                                                : link.first % 2;
      link.last = polarity == 1;
      if (lane() == 0) links[count] = link;
      __syncwarp();
      const int later = ++count * batch.delay;
      time = max(time, later + max(arrivals[link.first >> 1], arrivals[link.second >> 1]));
      if ((budget -= use(link, 0, 2, 1)) < 0) break;
      goal = narrow(goal, link, count - 1);
      const int literal = find(goal, polarity, count == 1 ? repeat_of(gate, link) : NONE);
      if (literal != NONE) {
        link.last = literal;
        if (lane() == 0) links[count - 1] = link;
        __syncwarp();
        if (use(link, 2, 1, 1) <= budget && max(time, later + arrivals[literal >> 1]) <= deadline)
          return count;
        use(link, 2, 1, -1);
        break;
      }
      if (polarity == 1) goal = {goal.ones, goal.zeros};
    }
#pragma unroll 1
    for (u32 place = 0; place < count; ++place) use(links[place], 0, 2, -1);
    __syncwarp();
    return 0;
  }

  // Orders the candidates that are still in use, and makes spares of the rest.
  __device__ __forceinline__ void drop_unused() {
    size = 0;
#pragma unroll 1
    for (u32 start = inputs; start < candidate_count; start += 32) {
      const bool is_gate = start + lane() < candidate_count;
      const u32 signal = candidates[is_gate ? start + lane() : start];
      const u32 kept = ballot(is_gate && uses[signal]), dropped = ballot(is_gate) & ~kept;
      if (kept >> lane() & 1) order[size + __popc(kept & lanes_before())] = signal;
      if (dropped >> lane() & 1) spares[spare_count + __popc(dropped & lanes_before())] = signal;
      size += __popc(kept), spare_count += __popc(dropped);
    }
    __syncwarp();
  }

  // Returns whether the gate's value changed.
  __device__ __forceinline__ bool build(u32 root, u32 count) {
    bool has_changed = false;
#pragma unroll 1
    for (u32 place = count, below = 0; place--; ++size) {
      const u32 signal = place ? spares[--spare_count] : root;
      Gate link = links[place];
      link.last += 2 * below, below = signal;
      has_changed = update(signal, link);
      if (lane() == 0) {
        gates[signal] = link, order[size] = signal, arrivals[signal] = time_of(link);
        if (place) uses[signal] = 1;
      }
    }
    return has_changed;
  }

  // Passes the gate's new value downstream. A change that no output sees soon dies out.
  __device__ __forceinline__ void propagate() const {
#pragma unroll 1
    for (u32 start = 0; start < downstream_count; start += 32) {
      const Gate own = gates[downstream[min(start + lane(), downstream_count - 1)]];
      u32 left = ballot(start + lane() < downstream_count);
      while (const u32 waiting = left & ballot(reads_marked(own))) {
        const u32 place = __ffs(waiting) - 1, signal = downstream[start + place];
        const bool has_changed = update(signal, gates[signal]);
        __syncwarp();
        if (lane() == 0) marks[signal] = has_changed;
        __syncwarp();
        left &= ALL_LANES - 1 << place;
      }
    }
  }

  __device__ __forceinline__ void rewire(u32 signal, u32 literal) {
    const auto rewired = [&](u32 old) -> u16 {
      return old >> 1 == signal ? literal ^ old % 2 : old;
    };
    __syncwarp();
#pragma unroll 1
    for (u32 place = lane(); place < downstream_count; place += 32) {
      Gate& gate = gates[downstream[place]];
      gate = {rewired(gate.first), rewired(gate.second), rewired(gate.last), gate.code};
    }
#pragma unroll 1
    for (u32 output = lane(); output < output_count; output += 32)
      outputs[output] = rewired(outputs[output]);
    if (lane() == 0) spares[spare_count] = signal;
    ++spare_count;
  }

  __device__ __forceinline__ void unmark_downstream() const {
    __syncwarp();
#pragma unroll 1
    for (u32 place = lane(); place < downstream_count; place += 32) marks[downstream[place]] = 0;
    __syncwarp();
  }

  __device__ __forceinline__ void move(u32 heat) {
    const u32 place = random(size), signal = order[place];
    const Gate gate = gates[signal];
    split(place);
    deadline = IS_TIMED ? deadline_of(signal) : NEVER;
    const int constant = set_goal(signal);
    const int literal = constant != NONE ? 2 * (batch.inputs + constant)
                                         : find({0, 1}, batch.free_inverters ? ANY : 0, NONE);
    u32 count = 0;
    if (literal != NONE) {
      if (lane() == 0) uses[literal >> 1] += uses[signal], uses[signal] = 0;
      __syncwarp();
      use(gate, 0, 3, -1);
    } else if (spare_count >= LINKS) {
      const u32 heads = __ffs(random(1 << 30) | 1 << 30) - 1;
      const int budget = weight(gate.code) + use(gate, 0, 3, -1) + heat * heads / 16;
#pragma unroll 1
      for (u32 attempt = 0; attempt < ATTEMPTS && !count; ++attempt) count = propose(gate, budget);
      if (!count) use(gate, 0, 3, 1);
    }
    unmark_downstream();
    if (literal != NONE || count) {
      drop_unused();
      const Gate wire{u16(literal), u16(literal), u16(literal), AND};
      if (count ? build(signal, count) : update(signal, wire)) propagate(), unmark_downstream();
      if (!count) rewire(signal, literal);
#pragma unroll 1
      for (u32 later = lane(); later < downstream_count; later += 32)
        order[size + later] = downstream[later];
      size += downstream_count;
      update_arrivals(downstream, downstream_count);
    }
    if (lane() == 0) marks[signal] = 0;
    __syncwarp();
  }
};
