"""All that depends on LLVM or on a CPU's instructions. Read unit, simd, multipliers."""
