// A tile.matmul or a tile_gpu.start: what it multiplies, and once it is laid out, on which hardware.
#ifndef TILE_PASSES_ANALYSIS_PRODUCTS_H
#define TILE_PASSES_ANALYSIS_PRODUCTS_H

#include "passes/analysis/variant.h"

// X(enumerator, name)
#define PRODUCT_METHODS(X)                                                                                             \
  /* Exact f32, f64, integers other than bytes, and `threads` kernels. */                                              \
  X(SCALAR, "fused multiply-adds")                                                                                     \
  X(MMA, "mma.sync")                                                                                                   \
  X(WGMMA, "wgmma")

typedef enum ProductMethod {
#define X(id, name) PRODUCT_##id,
  PRODUCT_METHODS(X)
#undef X
      PRODUCT_METHOD_COUNT
} ProductMethod;

const char *product_method_name(ProductMethod method);

typedef struct Product {
  MlirOperation op;
  ProductMethod method; // Before it is laid out, never wgmma.
  TileElement element;  // What the tensor cores read: f16 for an fp8 pair that they cannot take as it is.
  TileElement sum;      // What they accumulate in.
  bool is_unsigned[2];
  bool promoted;
  int m, n, k;
  WarpGrid warps;
  const Layout *layout; // Of the result.
} Product;

static inline bool is_product(TileOpKind kind) { return kind == TILE_OP_MATMUL || kind == TILE_OP_STAGED_START; }

Product product_of(Variant *V, MlirOperation op);
bool is_many_tiny_matrices(Shape result);
// Gives an op the method and the warps of a product.
void product_record(const Product *product, MlirOperation op);

// The fragments of an A (0) or B (1) of this shape.
const Layout *fragment_layout(Variant *V, const Product *product, int operand, Shape shape);

// Why wgmma cannot run the product at all, or on this many warps; null if it can.
const char *wgmma_obstacle(const Variant *V, const Product *product);
const char *wgmma_arrange(const Product *product, int warps, bool depth_is_contiguous, WarpGrid *grid);

// Whether the product can take an A or B from shared memory as it lies there.
bool product_reads_shared(const Product *product, int operand, const SharedLayout *shared);

#endif
