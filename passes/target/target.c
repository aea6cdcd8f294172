#include "passes/target/target.h"

enum { KIB = 1024, MIB = 1024 * 1024 };

// Shared memory is from the CUDA programming guide's table of compute capabilities. Only sm_90 has been timed, so the
// others have its pipeline depth and none of its other tuning.
const Target tile_targets[] = {
    {.sm = 80, .shared_bytes = 163 * KIB, .pipeline_stages = 4},
    {.sm = 86, .shared_bytes = 99 * KIB, .pipeline_stages = 4},
    {.sm = 87, .shared_bytes = 163 * KIB, .pipeline_stages = 4},
    {.sm = 89, .shared_bytes = 99 * KIB, .has_fp8 = true, .mma_sums_fp8_short = true, .pipeline_stages = 4},
    {
        .sm = 90,
        .shared_bytes = 227 * KIB,
        .has_specific_form = true,
        .has_fp8 = true,
        .has_stmatrix = true,
        .has_vector_atomics = true,
        .most_cluster = 16,
        .has_dependent_launch = true,
        .has_warp_groups = true,
        .fuses_min_max = true,
        .emulates_fp8_mma = true,
        // Three trips in flight bring the benchmark's looping kernels to the speed of a copy.
        .pipeline_stages = 4,
        // Not tuned. It bounds the mbarriers, and tiles of the usual sizes fill shared memory with fewer.
        .ring_stages = 8,
        // From timing the benchmark's softmax and norms. Much further ahead, a tile is evicted from the 50 MB cache
        // before its use, and is read twice.
        .prefetch_lead_bytes = 7 * MIB,
        // From timing softmax and norms on rows of 50,257 to 262,144.
        .piece_registers = 8192,
        // Between the benchmark's 128x256 matmul tile (85), which gains by a cluster at some sizes, and its 128x128
        // attention (128), which does not.
        .lone_block_reuse = 112,
        // 132 blocks with tiles of 128x256 then cover about a square, which has the least to load.
        .band_rows = 2048,
        // What cuBLAS does without fast accumulation.
        .promoted_depth = 128,
    },
    {.sm = 100,
     .shared_bytes = 227 * KIB,
     .has_specific_form = true,
     .has_fp8 = true,
     .has_stmatrix = true,
     .has_vector_atomics = true,
     .most_cluster = 16,
     .has_dependent_launch = true,
     .fuses_min_max = true,
     .emulates_fp8_mma = true,
     .pipeline_stages = 4,
     .piece_registers = 16384},
    {.sm = 120,
     .shared_bytes = 99 * KIB,
     .has_specific_form = true,
     .has_fp8 = true,
     .has_stmatrix = true,
     .has_vector_atomics = true,
     .most_cluster = 8,
     .has_dependent_launch = true,
     .fuses_min_max = true,
     .pipeline_stages = 4,
     .piece_registers = 16384},
    {0},
};

const Target *tile_target_of(TileArch arch) {
  for (const Target *target = tile_targets; target->sm; target++)
    if (target->sm == arch.sm && (!arch.specific || target->has_specific_form))
      return target;
  return NULL;
}
