// What each architecture can do, and the constants that are tuned for it. No other file looks at an sm number.
#ifndef TILE_PASSES_TARGET_TARGET_H
#define TILE_PASSES_TARGET_TARGET_H

#include "runtime/contract/contract.h"

// True of every architecture.
enum {
  VECTOR_BYTES = 16,    // The widest access of one thread.
  MMA_DEPTH_BYTES = 32, // Of one tensor-core instruction.
  MOST_THREAD_REGISTERS = 255,
  // Small integers can be widened and scaled by a power of two, from this one up to 1, with one packed fma. With any
  // shift within a byte, its factor is then a normal f16.
  LEAST_LEVEL_POWER = -6,
};

// True of every architecture that has warp groups.
enum {
  GROUP_WARPS = 4,
  GROUP_THREADS = 128,
  GROUP_ROWS = 64,    // Of one wgmma.
  MOST_COLUMNS = 256, // Of one wgmma.
  MOST_BOX = 256,     // The extent of a TMA box.
  WARP_ROWS = 16,     // Of each warp in it, and so of the box that a warp stores.
  STORE_BUFFER_BYTES = WARP_ROWS * 128,
  MBARRIER_BYTES = 8,
  SWIZZLE_ALIGNMENT = 1024,
};

typedef struct Target {
  int sm;
  int shared_bytes; // The most for one block.

  bool has_specific_form;  // sm_90a and the like.
  bool has_fp8;            // Conversions, and mma.sync.
  bool mma_sums_fp8_short; // mma.sync keeps 14 bits of an fp8 sum, as wgmma always does.
  bool has_stmatrix;
  bool has_vector_atomics; // And any atomic for bf16.
  int most_cluster;        // Blocks. 0 if it has no clusters.
  bool has_dependent_launch;
  bool has_warp_groups; // wgmma, and with it TMA and setmaxnreg.

  // What ptxas does for it, and can get wrong; see codegen/nvvm/errata.c.
  bool fuses_min_max;    // With another min or max, or with a comparison.
  bool emulates_fp8_mma; // By two f16 mma.sync.

  int pipeline_stages;     // The most for a cp.async pipeline, unless the kernel asks for more.
  int ring_stages;         // The same for a producer's rings.
  int prefetch_lead_bytes; // How far ahead a block asks the L2 cache for a tile, or 0.
  int piece_registers;     // What each block of a cluster should hold of an instance's tiles.
  int lone_block_reuse;    // A block that multiplies each loaded byte this often does without a cluster.
  int band_rows;           // Persistent blocks go column by column through bands of this many rows of a result.
  int promoted_depth;      // fp8 products are added up outside the tensor cores after this much depth.
} Target;

// In order of sm, and then one of all zeros.
extern const Target tile_targets[];

// Null if the compiler does not support it.
const Target *tile_target_of(TileArch arch);

#endif
