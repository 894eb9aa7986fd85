// The tuned interpreter. A warp runs one program, so nothing diverges.
//
// Shared memory's bandwidth sets the ceiling, so each leaf is read once, by the gate that uses it,
// and the latest gate's value stays in registers. It is stored only when a new subtree begins. The
// lanes turn 32 nodes at a time into steps, one for each gate, and then all run those steps.
#pragma once
#include "rows.cuh"

constexpr u32 NO_INPUT = 0xFF;

// What a step does with the value in registers. For IF, it says which operand that value is.
enum Kind : u32 { AND_OR, DIFFER, NEGATE, IF_CONDITION, IF_THEN, IF_OTHERWISE };

// Packed, because every lane reads it, through the same bandwidth as the cases.
struct alignas(EXTENDED ? 8 : 4) Step {
  u32 word;
#if EXTENDED
  u32 extension;
#else
  static constexpr u32 extension = 0;
#endif

  __device__ u32 operand() const { return word & 0x7FF; }
  // Where this gate's value goes if it must be stored.
  __device__ u32 home() const { return word >> 11 & 0x7FF; }
  // For a gate of leaves alone, the one to put in the registers first.
  __device__ u32 opening() const { return word >> 22 & 0xFF; }
  __device__ u32 invert() const { return int(word << 1) >> 31; }
  __device__ u32 either() const { return int(word) >> 31; }
  __device__ Kind kind() const { return Kind(extension & 7); }
  __device__ u32 second_operand() const { return extension >> 3; }
};

struct Decoder {
  Step steps[33];               // one spare, for reading ahead
  u16 stack[STACK_HEIGHT + 2];  // by height, the rows of the values that earlier nodes left
};

__device__ __forceinline__ Decoder& own_decoder() {
  const Decoder* after_the_rows = reinterpret_cast<Decoder*>(rows + ROWS * ROW_WORDS);
  return *static_cast<Decoder*>(__cvta_shared_to_generic(pinned_address(after_the_rows + warp())));
}

// Each lane's stack height, held as one ballot for each bit.
struct Heights {
  u32 ballots[HEIGHT_BITS];

  __device__ explicit Heights(u32 own) {
    for (u32 bit = 0; bit < HEIGHT_BITS; ++bit)
      ballots[bit] = __ballot_sync(ALL_LANES, own >> bit & 1);
  }

  __device__ u32 lanes_at(u32 height) const {
    u32 lanes = ALL_LANES;
    for (u32 bit = 0; bit < HEIGHT_BITS; ++bit) lanes &= ballots[bit] ^ ((height >> bit & 1) - 1);
    return lanes;
  }
};

__device__ __forceinline__ Step make_step(u32 code, u32 home, u32 first, u32 middle, u32 last) {
  const auto is_gate = [](u32 row) { return row >= FIRST_SLOT; };
  // The last operand that is a gate is the one in the registers.
  const u32 held = is_gate(last) ? 2 : HAS_IF && code == IF && is_gate(middle) ? 1 : 0;
  const Kind kind = code < XOR    ? AND_OR
                    : code < NOT  ? DIFFER
                    : code == NOT ? NEGATE
                                  : Kind(IF_CONDITION + held);
  const bool either = code == OR || code == NOR;
  const bool invert = code == NAND || code == NOR || code == XNOR;
  u32 operand = held == 0 ? last : first, second = 0;
  if (EXTENDED && code == NOT) operand = 0;  // unused, and its own row may lie past the last slot
  if (HAS_IF && code == IF) {
    operand = held == 0 ? middle : first;
    second = held == 2 ? middle : last;
  }
  const u32 opening = held == 0 && !is_gate(first) ? first : NO_INPUT;
  Step step{operand | home << 11 | opening << 22 | u32(invert) << 30 | u32(either) << 31};
#if EXTENDED
  step.extension = kind | second << 3;
#endif
  return step;
}

// Each lane gives one node; lanes past the program's end give a leaf. Returns the number of steps.
__device__ __forceinline__ u32 decode(Decoder& decoder, u32 code, u32& stack_height) {
  const u32 earlier = (1u << lane()) - 1, so_far = 2 * earlier + 1;
  const u32 gates = __ballot_sync(ALL_LANES, code >= AND);
  u32 height = stack_height + lane() + 1 - 2 * __popc(gates & so_far);
  if (EXTENDED) {
    height += __popc(__ballot_sync(ALL_LANES, code == NOT) & so_far);
    height -= __popc(__ballot_sync(ALL_LANES, code == IF) & so_far);
  }
  const u32 height_before = stack_height;
  stack_height = __shfl_sync(ALL_LANES, height, 31);
  height = min(height, STACK_HEIGHT);  // only lanes past the end go higher

  // A gate's operands are the latest nodes at its own height and those above it.
  const u32 row = code < AND ? code : slot(height - 1);
  const Heights heights(height);
  const auto latest = [&](u32 lanes, u32 at_height) -> u32 {
    const u32 nearby = __shfl_sync(ALL_LANES, row, 31 - __clz(lanes & earlier));
    return lanes & earlier ? nearby : decoder.stack[at_height];
  };
  __syncwarp();
  const u32 first = latest(heights.lanes_at(height), height);
  const u32 middle = HAS_IF ? latest(heights.lanes_at(height + 1), height + 1) : 0;
  const u32 last = latest(ALL_LANES, height_before);
  __syncwarp();
  if (code >= AND)
    decoder.steps[__popc(gates & earlier)] = make_step(code, row, first, middle, last);
  if (!(heights.lanes_at(height) & ~so_far)) decoder.stack[height] = row;
  __syncwarp();
  return __popc(gates);
}

// AND where `either` is clear, and OR where it is set. Left alone, the compiler takes two steps.
__device__ __forceinline__ u32 majority(u32 a, u32 b, u32 either) {
  u32 result;
  asm("lop3.b32 %0, %1, %2, %3, 0xE8;" : "=r"(result) : "r"(a), "r"(b), "r"(either));
  return result;
}

__device__ __forceinline__ void apply(const Rows& own, Step step, Value& value, Value& operand) {
  const Kind kind = step.kind();
  const u32 either = step.either(), invert = step.invert();
  Value second = HAS_IF && kind >= IF_CONDITION ? own.load(step.second_operand()) : Value{};
  if (kind == AND_OR) {
    // ~x is -x - 1. As a multiply-add, it runs beside the logic unit and not on it.
    const u32 sign = invert | 1;
    for (u32 n = 0; n < WORDS; ++n)
      value[n] = majority(value[n], operand[n], either) * sign + invert;
  } else if (kind == DIFFER) {
    for (u32 n = 0; n < WORDS; ++n) value[n] ^= operand[n] ^ invert;
  } else if (kind == NEGATE || !HAS_IF) {
    for (u32 n = 0; n < WORDS; ++n) value[n] = ~value[n];
  } else if (kind == IF_CONDITION) {
    for (u32 n = 0; n < WORDS; ++n) value[n] = choose(value[n], operand[n], second[n]);
  } else if (kind == IF_THEN) {
    for (u32 n = 0; n < WORDS; ++n) value[n] = choose(operand[n], value[n], second[n]);
  } else {
    for (u32 n = 0; n < WORDS; ++n) value[n] = choose(operand[n], second[n], value[n]);
  }
}

__device__ __forceinline__ Value interpret(const Rows& own, const u8* __restrict__ program,
                                           u32 length) {
  if (length == 1) return own.load(program[0]);
  const auto node = [&](u32 first) -> u32 {
    return first + lane() < length ? program[first + lane()] : 0;
  };
  Decoder& decoder = own_decoder();
  Value value{};
  u32 home = slot(0), stack_height = 0, next_code = node(0);
  for (u32 first = 0; first < length; first += 32) {
    const u32 code = next_code;
    next_code = node(first + 32);
    const u32 count = decode(decoder, code, stack_height);
    Step next_step = decoder.steps[0];
#pragma unroll 4
    for (u32 place = 0; place < count; ++place) {
      const Step step = next_step;
      next_step = decoder.steps[place + 1];
      Value operand = own.load(step.operand());
      if (step.opening() != NO_INPUT) {
        own.store(home, value);
        value = own.load(step.opening());
      }
      apply(own, step, value, operand);
      home = step.home();
    }
  }
  return value;
}
