// The tuned interpreter. A warp runs one program, so nothing diverges.
//
// Shared memory's bandwidth is the limit, so each leaf is read once, by the gate that uses it, and
// the latest gate's value stays in registers. It is stored only when a new subtree begins. The
// lanes turn 32 nodes at a time into steps, one for each gate, and then all run those steps.
#pragma once
#include "rows.cuh"

constexpr u32 NO_ROW = 0xFFFF;

// What a step does with the value in registers. For IF, it says which operand that value is.
enum Kind : u16 { AND_OR, DIFFER, NEGATE, IF_CONDITION, IF_THEN, IF_OTHERWISE };

struct alignas(EXTENDED ? 16 : 8) Step {
  u16 operand;
  u16 opening;  // for a gate of leaves alone, the one to put in the registers first
  u16 home;     // where this gate's value goes if it must be stored
  signed char either, invert;  // masks: OR and not AND; NAND and not AND
#if EXTENDED
  u16 second_operand;
  Kind kind;
#endif
};

struct Decoder {
  Step steps[33];  // one spare, for reading ahead
  u16 stack[STACK_HEIGHT + 3];  // by height, the rows of the values that earlier nodes left
};

__device__ __forceinline__ Decoder& own_decoder() {
  return reinterpret_cast<Decoder*>(rows + ROWS * ROW_WORDS)[warp()];
}

// Each lane's stack height, held as one ballot for each bit.
struct Heights {
  u32 ballots[HEIGHT_BITS];

  __device__ explicit Heights(u32 own) {
    for (u32 bit = 0; bit < HEIGHT_BITS; ++bit) ballots[bit] = __ballot_sync(ALL_LANES, own >> bit & 1);
  }

  __device__ u32 lanes_at(u32 height) const {
    u32 lanes = ALL_LANES;
    for (u32 bit = 0; bit < HEIGHT_BITS; ++bit) lanes &= ballots[bit] ^ ((height >> bit & 1) - 1);
    return lanes;
  }
};

__device__ __forceinline__ Step make_step(u32 code, u32 home, u32 a, u32 b, u32 c) {
  const auto is_gate = [](u32 row) { return row >= FIRST_SLOT; };
  const u32 operands = EXTENDED ? arity(code) : 2;
  // The last operand that is a gate is the one in the registers.
  const u32 held = operands > 2 && is_gate(c) ? 2 : operands > 1 && is_gate(b) ? 1 : 0;
  Step step;
  step.operand = operands == 1 ? 0 : held == 0 ? b : a;
  step.opening = held == 0 && !is_gate(a) ? a : NO_ROW;
  step.home = home;
  step.either = -(code == OR || code == NOR);
  step.invert = -(code == NAND || code == NOR || code == XNOR);
#if EXTENDED
  step.second_operand = held == 2 ? b : c;
  step.kind = code < XOR ? AND_OR : code < NOT ? DIFFER : code == NOT ? NEGATE : Kind(IF_CONDITION + held);
#endif
  return step;
}

// Each lane gives one node; lanes past the program's end give a leaf. Returns the number of steps.
__device__ __forceinline__ u32 decode(u32 code, u32& stack_height) {
  Decoder& decoder = own_decoder();
  const u32 earlier = (1u << lane()) - 1, so_far = 2 * earlier + 1;
  const u32 gates = __ballot_sync(ALL_LANES, code >= AND);
  u32 height = stack_height + lane() + 1 - 2 * __popc(gates & so_far);
  if (EXTENDED) {
    height += __popc(__ballot_sync(ALL_LANES, code == NOT) & so_far);
    height -= __popc(__ballot_sync(ALL_LANES, code == IF) & so_far);
  }
  stack_height = __shfl_sync(ALL_LANES, height, 31);
  height = min(height, STACK_HEIGHT);  // only lanes past the end go higher

  // A gate's operands are the latest nodes at its own height and those above it.
  const u32 row = code < AND ? code : slot(height - 1);
  const Heights heights(height);
  const auto operand = [&](u32 place) -> u32 {
    const u32 lanes = heights.lanes_at(height + place) & earlier;
    const u32 nearby = __shfl_sync(ALL_LANES, row, 31 - __clz(lanes));
    return lanes ? nearby : decoder.stack[height + place];
  };
  __syncwarp();
  const u32 a = operand(0), b = operand(1), c = HAS_IF ? operand(2) : 0;
  __syncwarp();
  if (code >= AND) decoder.steps[__popc(gates & earlier)] = make_step(code, row, a, b, c);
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

__device__ __forceinline__ void apply(const Step& step, Value& own, Value& operand) {
  const u32 either = step.either, invert = step.invert;
#if EXTENDED
  const Kind kind = step.kind;
  Value second = HAS_IF && kind >= IF_CONDITION ? load(step.second_operand) : Value{};
#else
  const Kind kind = AND_OR;
  Value second{};
#endif
  if (kind == AND_OR)
    for (u32 n = 0; n < WORDS; ++n) own[n] = majority(own[n], operand[n], either) ^ invert;
  else if (kind == DIFFER)
    for (u32 n = 0; n < WORDS; ++n) own[n] ^= operand[n] ^ invert;
  else if (kind == NEGATE || !HAS_IF)
    for (u32 n = 0; n < WORDS; ++n) own[n] = ~own[n];
  else if (kind == IF_CONDITION)
    for (u32 n = 0; n < WORDS; ++n) own[n] = choose(own[n], operand[n], second[n]);
  else if (kind == IF_THEN)
    for (u32 n = 0; n < WORDS; ++n) own[n] = choose(operand[n], own[n], second[n]);
  else
    for (u32 n = 0; n < WORDS; ++n) own[n] = choose(operand[n], second[n], own[n]);
}

__device__ __forceinline__ Value interpret(const u8* __restrict__ program, u32 length) {
  if (length == 1) return load(program[0]);
  const auto node = [&](u32 first) -> u32 { return first + lane() < length ? program[first + lane()] : 0; };
  const Step* steps = own_decoder().steps;
  Value value{};
  u32 home = slot(0), stack_height = 0, next_code = node(0);
  for (u32 first = 0; first < length; first += 32) {
    const u32 code = next_code;
    next_code = node(first + 32);
    const u32 count = decode(code, stack_height);
    Step next_step = steps[0];
#pragma unroll 2
    for (u32 place = 0; place < count; ++place) {
      const Step step = next_step;
      next_step = steps[place + 1];
      Value operand = load(step.operand);
      if (step.opening != NO_ROW) {
        store(home, value);
        value = load(step.opening);
      }
      apply(step, value, operand);
      home = step.home;
    }
  }
  return value;
}
