/* Runs the instructions that ptx.py decodes, a warp at a time.
 *
 * A register is 32 lanes of 64 bits, zero-extended. Constants and special registers are registers
 * too. Every memory access is checked for bounds and alignment, and shared memory for races.
 */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t u64;
typedef int64_t i64;
typedef u64 Register[32];

/* ptx.py reads these three lists. */
enum Operation { MOV, ADD, SUB, MUL, MULHI, DIV, REM, MIN, MAX, ABS, AND, OR, XOR, SHL, SHR, SELP,
                 EQ, NE, LT, LE, GT, GE, BFI, BFE, POPC, CLZ, BREV, FUNNEL, ADDC, SUBC, MADLOC,
                 MADHIC, LD, ST, BRA, RET, SHFL, BALLOT, MMA, BAR };
enum Fault { NONE, OUT_OF_BOUNDS, MISALIGNED, SHARED_MEMORY_RACE, DIVERGENT_WARP, DIVISION_BY_ZERO };
enum Fixed { ZERO, CARRY, THREAD, BLOCK, LANE };

enum { SHARED_BASE = 1 << 24, LOCAL_BASE = 2 << 24, JUNK = 0xA5, NOBODY = -1, SEVERAL = -2 };
#define ALL 0xFFFFFFFFu

/* Operands have `bits` bits and results `out_bits`. `extra` is a target, an offset or a mode. */
typedef struct { i64 operation, bits, out_bits, is_signed, guard, negated, d, a, b, c, e, extra; }
    Instruction;
/* The registers of an mma, whose `extra` says which of these is its own. */
typedef struct { i64 depth, d[4], a[4], b[2], c[4]; } Fragments;
typedef struct { i64 blocks, threads, registers, shared_bytes, local_bytes, ranges, executed, fault_at; }
    Launch;
typedef struct { Register *r; i64 pc[32], first_thread; uint32_t live; } Warp;
typedef struct { int writer, reader; } Access;
typedef struct {
    Launch *launch;
    const Instruction *code;
    const Fragments *fragments;
    const u64 (*ranges)[2];
    uint8_t *shared, *local;
    Access *accesses; /* for each byte of shared memory, since the last barrier */
    int fault;
} Block;

static int races(Access *access, int thread, int writes) {
    int conflict = access->writer != NOBODY && access->writer != thread;
    int other_reader = access->reader != NOBODY && access->reader != thread;
    if (writes) access->writer = thread;
    else access->reader = other_reader ? SEVERAL : thread;
    return conflict || (writes && other_reader);
}

static uint8_t *locate(Block *block, int thread, u64 address, u64 size, int writes) {
    const Launch *launch = block->launch;
    if (address >= SHARED_BASE && address - SHARED_BASE + size <= (u64)launch->shared_bytes) {
        for (u64 at = address - SHARED_BASE; at < address - SHARED_BASE + size; at++)
            if (races(&block->accesses[at], thread, writes)) block->fault = SHARED_MEMORY_RACE;
        return block->shared + (address - SHARED_BASE);
    }
    if (address >= LOCAL_BASE && address - LOCAL_BASE + size <= (u64)launch->local_bytes)
        return block->local + thread * launch->local_bytes + (address - LOCAL_BASE);
    for (i64 k = 0; k < launch->ranges; k++)
        if (address >= block->ranges[k][0] && address <= block->ranges[k][1] - size)
            return (uint8_t *)address;
    block->fault = OUT_OF_BOUNDS;
    return 0;
}

static void access_memory(Block *block, Warp *warp, const Instruction *in, uint32_t lanes) {
    int size = in->bits / 8, spare = 64 - in->bits;
    for (int i = 0; i < 32 && !block->fault; i++) {
        if (!(lanes >> i & 1)) continue;
        u64 address = warp->r[in->a][i] + in->extra, value = 0;
        uint8_t *at = locate(block, warp->first_thread + i, address, size, in->operation == ST);
        if (address & (warp->r[in->c][i] - 1)) block->fault = MISALIGNED;
        if (block->fault) return;
        if (in->operation == ST) {
            memcpy(at, &warp->r[in->b][i], size);
            continue;
        }
        memcpy(&value, at, size);
        if (in->is_signed) value = (i64)(value << spare) >> spare;
        warp->r[in->d][i] = value & ~0ull >> (64 - in->out_bits);
    }
}

static u64 ones(u64 count) { return count >= 64 ? ~0ull : (1ull << count) - 1; }

static u64 reversed(u64 value, int bits) {
    u64 result = 0;
    for (int bit = 0; bit < bits; bit++) result = result << 1 | (value >> bit & 1);
    return result;
}

/* PTX's rule for the source lane of shfl, in modes idx, up, down and bfly. */
static int source_lane(int mode, int lane, int b, int c) {
    int segment = c >> 8 & 31, low = lane & segment, limit = low | (c & 31 & ~segment);
    int from = mode == 0 ? low | (b & ~segment) : mode == 1 ? lane - b : mode == 2 ? lane + b : lane ^ b;
    return (mode == 1 ? from >= limit : from <= limit) ? from : lane;
}

#define EACH(value) for (int i = 0; i < 32; i++) out[i] = (value); break
#define SIGNED(x) ((i64)(x[i] << spare) >> spare)
#define WIDE(x) (sign ? (u64)SIGNED(x) : x[i])
#define LESS(x, y) (sign ? SIGNED(x) < SIGNED(y) : x[i] < y[i])
/* `extra` says whether the carry flag is read (1) and written (2). */
#define CARRY_IN (carry[i] & in->extra & 1)
#define WITH_CARRY(value, flag) \
    for (int i = 0; i < 32; i++) { out[i] = (value); flags[i] = (flag); } sets_carry = in->extra & 2; break

static void compute(Block *block, Warp *warp, const Instruction *in, uint32_t lanes) {
    const u64 *a = warp->r[in->a], *b = warp->r[in->b], *c = warp->r[in->c], *e = warp->r[in->e];
    const u64 bits = in->bits, spare = 64 - bits, sign = in->is_signed, mask = ones(in->out_bits);
    u64 *d = warp->r[in->d], *carry = warp->r[CARRY], ballot = 0, sets_carry = 0;
    Register out, flags;
    if (in->operation >= SHFL && e[0] != ALL) block->fault = DIVERGENT_WARP; /* a partial mask */
    switch (in->operation) {
    case MOV: EACH(WIDE(a));
    case ADD: EACH(a[i] + b[i]);
    case SUB: EACH(a[i] - b[i]);
    case MUL: EACH(WIDE(a) * WIDE(b) + c[i]);
    case MULHI: EACH(c[i] + (u64)(sign ? (__int128)SIGNED(a) * SIGNED(b) >> bits
                                       : (__int128)((unsigned __int128)a[i] * b[i] >> bits)));
    case DIV: case REM:
        for (int i = 0; i < 32; i++) {
            if (!b[i] && lanes >> i & 1) block->fault = DIVISION_BY_ZERO;
            u64 q = !b[i] ? 0 : sign ? (u64)((__int128)SIGNED(a) / SIGNED(b)) : a[i] / b[i];
            out[i] = in->operation == DIV ? q : a[i] - q * b[i];
        }
        break;
    case MIN: EACH(LESS(a, b) ? a[i] : b[i]);
    case MAX: EACH(LESS(a, b) ? b[i] : a[i]);
    case ABS: EACH(SIGNED(a) < 0 ? -a[i] : a[i]);
    case AND: EACH(a[i] & b[i]);
    case OR: EACH(a[i] | b[i]);
    case XOR: EACH(a[i] ^ b[i]);
    case SHL: EACH(b[i] < bits ? a[i] << b[i] : 0);
    case SHR: EACH(sign ? (u64)(SIGNED(a) >> (b[i] < 63 ? b[i] : 63)) : b[i] < bits ? a[i] >> b[i] : 0);
    case SELP: EACH(c[i] ? a[i] : b[i]);
    case EQ: EACH(a[i] == b[i]);
    case NE: EACH(a[i] != b[i]);
    case LT: EACH(LESS(a, b));
    case LE: EACH(!LESS(b, a));
    case GT: EACH(LESS(b, a));
    case GE: EACH(!LESS(a, b));
    case BFI: EACH(c[i] < bits ? (b[i] & ~(ones(e[i]) << c[i])) | (a[i] & ones(e[i])) << c[i] : b[i]);
    case BFE: EACH(b[i] < bits ? a[i] >> b[i] & ones(c[i]) : 0);
    case POPC: EACH(__builtin_popcountll(a[i]));
    case CLZ: EACH(a[i] ? __builtin_clzll(a[i]) - spare : bits);
    case BREV: EACH(reversed(a[i], bits));
    case FUNNEL: EACH(in->extra ? (b[i] << 32 | a[i]) << (c[i] & 31) >> 32 : (b[i] << 32 | a[i]) >> (c[i] & 31));
    case ADDC: WITH_CARRY((a[i] + b[i] + CARRY_IN) & mask, out[i] < a[i] || (out[i] == a[i] && CARRY_IN));
    case SUBC: WITH_CARRY(a[i] - b[i] - CARRY_IN, a[i] < b[i] || (a[i] == b[i] && CARRY_IN));
    case MADLOC: WITH_CARRY(((a[i] & ALL) * (b[i] & ALL) & ALL) + c[i] + CARRY_IN, out[i] >> 32);
    case MADHIC: WITH_CARRY(((a[i] & ALL) * (b[i] & ALL) >> 32) + c[i] + CARRY_IN, out[i] >> 32);
    case SHFL: EACH(a[source_lane(in->extra, i, b[i] & 31, c[i])]);
    case BALLOT:
        for (int i = 0; i < 32; i++) ballot |= a[i] << i;
        EACH(ballot);
    default: abort();
    }
    if (lanes == ALL) {
        for (int i = 0; i < 32; i++) d[i] = out[i] & mask;
        if (sets_carry) memcpy(carry, flags, sizeof flags);
        return;
    }
    for (int i = 0; i < 32; i++) {
        if (!(lanes >> i & 1)) continue;
        d[i] = out[i] & mask;
        if (sets_carry) carry[i] = flags[i];
    }
}

/* D = A · B + C for unsigned bytes, where A is 16 × depth and B is depth × 8. Rows and columns are
 * those of the PTX manual's "Matrix Fragments for mma.m16n8k32" and "for mma.m16n8k16 with integer
 * type". It numbers a lane's elements i from the low byte of the first register up. */
static void multiply_matrices(Warp *warp, const Fragments *f) {
    int16_t a[16][32] = {0}, b_by_column[8][32] = {0};
    uint32_t product[16][8];
    for (int lane = 0; lane < 32; lane++) {
        int group = lane >> 2, thread = lane % 4;
        for (int i = 0; i < 16; i++) {
            int row = i < 4 || (8 <= i && i < 12) ? group : group + 8;
            int column = thread * 4 + (i & 3) + (i >= 8 ? 16 : 0);
            if (i < f->depth / 2) a[row][column] = (uint8_t)(warp->r[f->a[i / 4]][lane] >> 8 * (i & 3));
        }
        for (int i = 0; i < 8; i++) {
            int row = thread * 4 + (i & 3) + (i >= 4 ? 16 : 0);
            if (i < f->depth / 4) b_by_column[group][row] = (uint8_t)(warp->r[f->b[i / 4]][lane] >> 8 * (i & 3));
        }
    }
    for (int row = 0; row < 16; row++)
        for (int column = 0; column < 8; column++) {
            int sum = 0;
            for (int k = 0; k < 32; k++) sum += a[row][k] * b_by_column[column][k];
            product[row][column] = sum;
        }
    for (int lane = 0; lane < 32; lane++) {
        uint32_t d[4];
        for (int i = 0; i < 4; i++)
            d[i] = warp->r[f->c[i]][lane] + product[(lane >> 2) + (i < 2 ? 0 : 8)][lane % 4 * 2 + (i & 1)];
        for (int i = 0; i < 4; i++) warp->r[f->d[i]][lane] = d[i];
    }
}

static int is_collective(const Instruction *in) { return in->operation >= SHFL; }

/* The lanes to run next: the furthest behind, among those not held at a collective instruction. */
static uint32_t schedule(const Block *block, const Warp *warp, i64 *pc) {
    uint32_t lanes = 0;
    i64 best = INT64_MAX;
    for (int i = 0; i < 32; i++) {
        if (!(warp->live >> i & 1)) continue;
        i64 rank = warp->pc[i] + ((i64)is_collective(&block->code[warp->pc[i]]) << 32);
        if (rank < best) best = rank, lanes = 0, *pc = warp->pc[i];
        if (rank == best) lanes |= 1u << i;
    }
    return lanes;
}

static void park(Warp *warp, uint32_t lanes, i64 pc) {
    for (int i = 0; i < 32; i++)
        if (lanes >> i & 1) warp->pc[i] = pc;
}

/* Run a warp to its end, to its next barrier, or to a fault. */
static void run_warp(Block *block, Warp *warp) {
    while (warp->live) {
        i64 pc = 0;
        uint32_t active = schedule(block, warp, &pc);
        for (i64 first = pc;; pc++) {
            const Instruction *in = &block->code[block->launch->fault_at = pc];
            uint32_t lanes = active;
            for (int i = 0; in->guard && i < 32; i++)
                if (warp->r[in->guard][i] == (u64)in->negated) lanes &= ~(1u << i);
            if (is_collective(in) && lanes != (in->operation == BAR ? warp->live : ALL)) {
                if (pc == first) { block->fault = DIVERGENT_WARP; return; }
                park(warp, active, pc);
                break;
            }
            block->launch->executed++;
            if (in->operation == BRA || in->operation == RET || in->operation == BAR) {
                park(warp, active, pc + 1);
                if (in->operation == BAR) return;
                if (in->operation == BRA) park(warp, lanes, in->extra);
                else warp->live &= ~lanes;
                break;
            }
            if (in->operation == LD || in->operation == ST) access_memory(block, warp, in, lanes);
            else if (in->operation == MMA) multiply_matrices(warp, &block->fragments[in->extra]);
            else compute(block, warp, in, lanes);
            if (block->fault) return;
        }
    }
}

static void run_block(Block *block, Warp *warps, int count, const u64 *initial, i64 index) {
    const Launch *launch = block->launch;
    memset(block->shared, JUNK, launch->shared_bytes);
    memset(block->local, JUNK, launch->local_bytes * launch->threads);
    for (int w = 0; w < count; w++) {
        Warp *warp = &warps[w];
        i64 lanes = launch->threads - (warp->first_thread = 32 * w);
        warp->live = ones(lanes < 32 ? lanes : 32);
        park(warp, ALL, 0);
        for (i64 r = 0; r < launch->registers; r++)
            for (int i = 0; i < 32; i++)
                warp->r[r][i] = r == THREAD ? 32 * w + i : r == BLOCK ? index : r == LANE ? i : initial[r];
    }
    for (uint32_t live = 1; live && !block->fault;) {
        memset(block->accesses, NOBODY, sizeof(Access) * launch->shared_bytes);
        live = 0;
        for (int w = 0; w < count && !block->fault; w++) {
            run_warp(block, &warps[w]);
            live |= warps[w].live;
        }
    }
}

/* Returns a Fault. Blocks run last to first, so that a kernel cannot lean on their order. */
int run_grid(Launch *launch, const Instruction *code, const Fragments *fragments, const u64 *initial,
             const u64 (*ranges)[2]) {
    int count = (launch->threads + 31) / 32;
    Warp warps[32];
    Register *registers = aligned_alloc(64, sizeof(Register) * launch->registers * count);
    Block block = {launch, code, fragments, ranges, malloc(launch->shared_bytes + 1),
                   malloc(launch->local_bytes * launch->threads + 1),
                   malloc(sizeof(Access) * launch->shared_bytes + 1), NONE};
    for (int w = 0; w < count; w++) warps[w].r = registers + w * launch->registers;
    for (i64 index = launch->blocks - 1; index >= 0 && !block.fault; index--)
        run_block(&block, warps, count, initial, index);
    free(registers), free(block.shared), free(block.local), free(block.accesses);
    return block.fault;
}
