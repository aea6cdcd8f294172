// The matrix instructions. Their fragments are all built from one block, an 8 x 16-byte matrix in one register:
//
//   lane 4r + c holds bytes [4c, 4c + 4) of row r.
//
// A is 16 x 32 bytes in four of these: top left, bottom left, top right, bottom right. B is two, side by side, with a
// row for each column of the product. The accumulator is 16 x 8 in four registers, repeated along N: lane 4r + c holds
// columns 2c and 2c + 1 of row r, and then of row r + 8.
#include "execution/sim/short_sum.h"
#include "execution/sim/sim.h"
#include "passes/target/target.h"

#include <math.h>

enum { ROW_BYTES = 16, K_BYTES = 32, MAX_N = 256, TICKET_BITS = 20 };

typedef struct TileProduct {
  TileElement element;
  int width, k, n;
  int unsigned_factors; // TILE_UNSIGNED_A and TILE_UNSIGNED_B
  int short_group;      // The products in each step of a short sum, or 0 if the sum has all the bits of an f32.
  TileElement tabled;   // The type that `values` is for, if it has 16 bits or fewer. Decoding them is most of the work.
  float values[1 << 16];
  double a[WARP_ROWS][K_BYTES], b[K_BYTES][MAX_N];
  TileShortFactors rows[WARP_ROWS], columns[MAX_N];
} TileProduct;

static bool move_matrices(const TileSim *sim, const TileWarp *warp, bool stores) {
  int count = stores ? warp->at->operand_count - 1 : warp->at->result_count;
  TileEvent access = tile_lane_access(sim, warp, 0, stores ? TILE_EVENT_WRITE : TILE_EVENT_READ);
  for (int matrix = 0; matrix < count; matrix++) {
    unsigned char *rows[8];
    for (int row = 0, lane = 8 * matrix; row < 8; row++, lane++) {
      uint32_t address = tile_shared_address(warp, 0, lane, tile_param(warp, 1));
      access.lanes = 1U << lane;
      if (!(rows[row] = tile_reach_shared(sim, warp, lane, warp->block, address, ROW_BYTES, ROW_BYTES, &access)))
        return false;
    }
    for (int lane = 0; lane < TILE_WARP; lane++) {
      TileWord word = stores ? tile_operand(warp, 1 + matrix)[lane] : 0;
      for (int half = 0; half < 2; half++) {
        int row = lane / 4, column = lane % 4 * 2 + half;
        unsigned char *place = tile_param(warp, 0) ? rows[column] + 2 * row : rows[row] + 2 * column;
        if (stores)
          tile_write_word(place, 2, word >> 16 * half);
        else
          word |= tile_read_word(place, 2) << 16 * half;
      }
      if (!stores)
        tile_result(warp, matrix)[lane] = word;
    }
  }
  return true;
}

static void fill_table(TileProduct *product) {
  TileElement element = product->tabled = product->element;
  for (TileWord bits = 0; bits <= tile_low_bits(8 * product->width); bits++)
    product->values[bits] = element == TILE_I8 ? (float)tile_signed(bits, 8) : (float)tile_float_value(element, bits);
}

static TileProduct *begin_product(TileSim *sim, const TileWarp *warp, int n) {
  if (!sim->product)
    sim->product = TILE_NEW(sim->arena, TileProduct, 1);
  TileProduct *product = sim->product;
  product->element = (TileElement)tile_param(warp, 0);
  product->width = tile_element_bytes(product->element);
  product->k = K_BYTES / product->width;
  product->n = n;
  bool is_wgmma = tile_detail(warp)->instr == TILE_INSTR_WGMMA;
  product->unsigned_factors = (int)tile_param(warp, is_wgmma ? 6 : 1);
  bool fp8 = product->width == 1 && product->element != TILE_I8;
  const Target *target = tile_target_of(sim->variant->arch);
  product->short_group = !fp8 ? 0 : is_wgmma ? K_BYTES : target && target->mma_sums_fp8_short ? K_BYTES / 2 : 0;
  if (product->width < 4 && product->tabled != product->element)
    fill_table(product);
  return product;
}

static double factor(const TileProduct *product, TileWord bits, bool is_a) {
  if (product->unsigned_factors & (is_a ? TILE_UNSIGNED_A : TILE_UNSIGNED_B))
    return (uint8_t)bits;
  return product->width == 4 ? tile_as_f32(tile_tf32_bits(bits))
                             : product->values[bits & tile_low_bits(8 * product->width)];
}

// Reads `count` registers of A or B, from operand `first` on.
static void unpack(TileProduct *product, const TileWarp *warp, int first, int count) {
  bool is_a = count == 4;
  for (int i = 0; i < count; i++) {
    for (int lane = 0; lane < TILE_WARP; lane++) {
      for (int byte = 0; byte < 4; byte += product->width) {
        double value = factor(product, tile_operand(warp, first + i)[lane] >> 8 * byte, is_a);
        int k = ((is_a ? i / 2 : i) * ROW_BYTES + lane % 4 * 4 + byte) >> product->width / 2;
        *(is_a ? &product->a[i % 2 * 8 + lane / 4][k] : &product->b[k][lane / 4]) = value;
      }
    }
  }
}

static void set_short_factors(TileProduct *product) {
  for (int k = 0; k < product->k; k++) {
    for (int row = 0; row < WARP_ROWS; row++)
      tile_set_short_factor(&product->rows[row], k, product->element, product->a[row][k]);
    for (int column = 0; column < product->n; column++)
      tile_set_short_factor(&product->columns[column], k, product->element, product->b[k][column]);
  }
}

// c plus the products of a row and a column, whose exact sum is `exact`.
static TileWord add_products(const TileProduct *product, int row, int column, TileWord c, double exact) {
  if (product->element == TILE_I8)
    return (uint32_t)(c + (int64_t)exact);
  float sum = (float)(tile_as_f32(c) + exact);
  if (product->short_group && isfinite(sum))
    sum = tile_short_sum(&product->rows[row], &product->columns[column], tile_as_f32(c), product->short_group);
  return tile_f32_bits(sum);
}

// Sets the warp's results to A·B plus the operands from `first_c` on, if there are any, and marks them with `tag`.
static void multiply(TileProduct *product, const TileWarp *warp, int first_c, TileWord tag) {
  bool accumulates = first_c < warp->at->operand_count;
  if (product->short_group)
    set_short_factors(product);
  for (int row = 0; row < WARP_ROWS; row++) {
    double sums[MAX_N];
    for (int column = 0; column < product->n; column++)
      sums[column] = 0;
    for (int k = 0; k < product->k; k++)
      for (int column = 0; column < product->n; column++)
        sums[column] += product->a[row][k] * product->b[k][column];
    for (int column = 0; column < product->n; column++) {
      int i = column / 8 * 4 + row / 8 * 2 + column % 2, lane = row % 8 * 4 + column % 8 / 2;
      TileWord c = accumulates ? tile_operand(warp, first_c + i)[lane] : 0;
      tile_result(warp, i)[lane] = tag | add_products(product, row, column, c, sums[column]);
    }
  }
}

static bool mma(TileSim *sim, const TileWarp *warp) {
  TileProduct *product = begin_product(sim, warp, 8);
  unpack(product, warp, 0, 4);
  unpack(product, warp, 4, 2);
  multiply(product, warp, 6, 0);
  return true;
}

// A wgmma operand in shared memory. `leading` and `stride` are the two byte offsets of the PTX manual.
typedef struct Descriptor {
  uint32_t start, leading, stride;
  int span;
  bool transposed; // M or N is contiguous, not K.
} Descriptor;

static Descriptor read_descriptor(TileWord bits, bool transposed) {
  static const int spans[] = {0, 128, 64, 32};
  return (Descriptor){(bits & 0x3fff) << 4, (bits >> 16 & 0x3fff) << 4, (bits >> 32 & 0x3fff) << 4, spans[bits >> 62],
                      transposed};
}

// The address of a byte on the contiguous axis, in a row counted along the other.
static uint32_t matrix_address(const Descriptor *d, int row, int byte) {
  if (d->span)
    return tile_swizzle(
        d->start + row % 8 * d->span + row / 8 * d->stride + byte % d->span + byte / d->span * d->leading, d->span);
  uint32_t down = d->transposed ? d->leading : d->stride, across = d->transposed ? d->stride : d->leading;
  return d->start + row % 8 * ROW_BYTES + row / 8 * down + byte % ROW_BYTES + byte / ROW_BYTES * across;
}

static int product_clock(const TileSim *sim, const TileWarp *warp) {
  return sim->first_product_clock + warp->row - warp->index % TILE_GROUP_WARPS;
}

// Reads the warp's 16 rows of A, or all of B. Every warp must know that B is ready, but one decodes it for all.
static bool fetch(const TileSim *sim, const TileWarp *warp, const Descriptor *descriptor, bool is_a) {
  TileProduct *product = sim->product;
  int clock = product_clock(sim, warp), in_group = warp->index % TILE_GROUP_WARPS, step = ROW_BYTES / product->width;
  TileEvent access = tile_lane_access(sim, warp, clock % TILE_WARP, TILE_EVENT_READ);
  access.row = clock / TILE_WARP;
  access.time = warp->products + 1;
  access.async_proxy = true;
  int first = is_a ? in_group * WARP_ROWS : 0, count = is_a ? WARP_ROWS : product->n;
  bool transposed = descriptor->transposed;
  for (int outer = 0; outer < count; outer += transposed ? step : 1) {
    for (int k = 0; k < product->k; k += transposed ? 1 : step) {
      uint32_t address = transposed ? matrix_address(descriptor, k, (first + outer) * product->width)
                                    : matrix_address(descriptor, first + outer, k * product->width);
      const unsigned char *bytes =
          tile_reach_shared(sim, warp, -1, warp->block, address, ROW_BYTES, ROW_BYTES, &access);
      if (!bytes)
        return false;
      for (int i = 0; i < step && (is_a || in_group == 0); i++) {
        int at_outer = transposed ? outer + i : outer, at_k = transposed ? k : k + i;
        *(is_a ? &product->a[at_outer][at_k] : &product->b[at_k][at_outer]) =
            factor(product, tile_read_word(bytes + i * product->width, product->width), is_a);
      }
    }
  }
  return true;
}

static bool shared_operand(const TileSim *sim, const TileWarp *warp, int operand, bool transposed, bool is_a) {
  TileWord bits = tile_operand(warp - warp->index % TILE_GROUP_WARPS, operand)[0];
  for (int lane = 0; lane < TILE_WARP; lane++)
    if (tile_operand(warp, operand)[lane] != bits)
      return tile_sim_fault(warp, lane, "has another matrix descriptor than the first thread of its warp group");
  if (bits & ~UINT64_C(0xc0003fff3fff3fff))
    return tile_sim_fault(warp, -1, "sets reserved bits or a base offset in the descriptor 0x%016llx",
                          (unsigned long long)bits);
  if (transposed && sim->product->width != 2)
    return tile_sim_fault(warp, -1, "transposes %s, not a 16-bit type", tile_element_name(sim->product->element));
  Descriptor descriptor = read_descriptor(bits, transposed);
  return fetch(sim, warp, &descriptor, is_a);
}

static bool wgmma(TileSim *sim, const TileWarp *warp) {
  int n = (int)tile_param(warp, 1), b = tile_param(warp, 2) ? 4 : 1;
  TileProduct *product = begin_product(sim, warp, n);
  if (n < 8 || n > MAX_N || n % (product->element == TILE_I8 && n > 32 ? 16 : 8) || warp->at->result_count != n / 2 ||
      warp->at->operand_count != b + 1 + (tile_param(warp, 5) ? n / 2 : 0))
    return tile_sim_fault(warp, -1, "has N = %d with %d operands and %d results", n, warp->at->operand_count,
                          warp->at->result_count);
  if (!warp->has_wgmma_fence)
    return tile_sim_fault(warp, -1, "starts a product before any wgmma.fence");
  if (tile_param(warp, 2))
    unpack(product, warp, 0, 4);
  else if (!shared_operand(sim, warp, 0, tile_param(warp, 3), true))
    return false;
  if (!shared_operand(sim, warp, b, tile_param(warp, 4), false))
    return false;
  multiply(product, warp, b + 1, TILE_IN_FLIGHT | ((warp->products + 1) & tile_low_bits(TICKET_BITS)) << 32);
  return true;
}

// Hands the operands on. Those that belong to one of the groups that are done stop being in flight.
static bool pass_through(const TileSim *sim, const TileWarp *warp, bool waits) {
  TileTime done = waits ? warp->known[product_clock(sim, warp)] : 0;
  for (int i = 0; i < warp->at->result_count; i++) {
    TileWord first = tile_operand(warp, i)[0];
    bool lands = waits && tile_is_in_flight(first) && tile_signed(done - (first >> 32), TICKET_BITS) >= 0;
    for (int lane = 0; lane < TILE_WARP; lane++)
      tile_result(warp, i)[lane] = tile_operand(warp, i)[lane] & tile_low_bits(lands ? 32 : 64);
  }
  return true;
}

static bool wait(const TileSim *sim, TileWarp *warp) {
  if (!sim->uses[TILE_INSTR_WGMMA])
    return pass_through(sim, warp, false);
  TileTime *known = &warp->known[product_clock(sim, warp)];
  int64_t done = (int64_t)warp->products - tile_param(warp, 0);
  if (done > *known)
    *known = (TileTime)done;
  return pass_through(sim, warp, true);
}

static bool set_registers(TileSim *sim, const TileWarp *warp) {
  (void)sim;
  int64_t registers = tile_param(warp, 0);
  return (registers >= 24 && registers <= 256 && registers % 8 == 0) ||
         tile_sim_fault(warp, -1, "asks for %d registers, not a multiple of 8 from 24 to 256", (int)registers);
}

// The four warps of a group meet, without ordering their accesses, and the last to come runs the step for all.
static bool as_group(TileSim *sim, TileWarp *warp, bool (*run)(TileSim *, const TileWarp *)) {
  TileWarp *group = warp - warp->index % TILE_GROUP_WARPS;
  if (group->index + TILE_GROUP_WARPS > sim->block_warps)
    return tile_sim_fault(warp, -1, "is in no whole warp group");
  warp->waits_for = group;
  for (int i = 0; i < TILE_GROUP_WARPS; i++)
    if (group[i].waits_for != group)
      return true;
  tile_wake(sim, group);
  for (int i = 0; i < TILE_GROUP_WARPS; i++) {
    if (group[i].at != group->at)
      return tile_sim_divergent(group, &group[i]);
    if (!run(sim, &group[i]))
      return false;
  }
  return true;
}

bool tile_sim_tensor_core(TileSim *sim, TileWarp *warp) {
  if (!tile_sim_converged(warp, UINT32_MAX))
    return false;
  switch (tile_detail(warp)->instr) {
  case TILE_INSTR_LDMATRIX: return move_matrices(sim, warp, false);
  case TILE_INSTR_STMATRIX: return move_matrices(sim, warp, true);
  case TILE_INSTR_MMA: return mma(sim, warp);
  case TILE_INSTR_OPAQUE:
  case TILE_INSTR_RENEW: return pass_through(sim, warp, false);
  case TILE_INSTR_WGMMA_FENCE: warp->has_wgmma_fence = true; return pass_through(sim, warp, false);
  case TILE_INSTR_WGMMA: return as_group(sim, warp, wgmma);
  case TILE_INSTR_WGMMA_COMMIT: warp->products++; return true;
  case TILE_INSTR_WGMMA_WAIT: return wait(sim, warp);
  default: return as_group(sim, warp, set_registers);
  }
}
