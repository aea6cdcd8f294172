// What the files of this folder share.
//
// A kernel with a wgmma product gets *roles*: a producer warp group runs the scalar code that the streams depend on
// and fills their rings, and the consumers run the rest. In any other kernel each loop with streams gets a ring, which
// the threads fill themselves, some trips ahead.
#ifndef TILE_PASSES_SCHEDULE_SCHEDULER_H
#define TILE_PASSES_SCHEDULE_SCHEDULER_H

#include "passes/analysis/dependence.h"
#include "passes/analysis/products.h"
#include "passes/analysis/stream.h"
#include "passes/lay_out/forms.h"

// Each stream and each store by TMA takes a tensor map. A product has two operands and one result.
enum { MOST_TMA_STORES = TILE_MAX_TENSOR_MAPS / 3, MOST_COPIES = TILE_MAX_TENSOR_MAPS - MOST_TMA_STORES };

typedef struct Stream {
  MlirOperation read; // Until it is served.
  MlirBlock block;
  const char *name;
  StreamOptions options;
  bool direct;     // It goes to a product as it is.
  bool follows;    // Its loop is like an earlier one, so it should need no ring of its own.
  int late_stages; // Not 0 if only an epilogue reads it. Such a stream is made only where it costs the others little.
  bool early;      // It is read once, before a loop, and is copied while the instance before is still in that loop.
  bool lean;       // The products' operands do not all fit twice, so a loop may do with one stage.
  SharedLayout shared;
  TileCopyMethod method;
  Shape box;
  const TileStagedAccess *strided; // If not null, the read without its tables, whose axes then go by `steps`.
  const int *steps;
  bool multicast;
  int stages;
  int leader; // The stream of an earlier loop whose ring it goes on with, or else its own number.

  MlirOperation copy, buffer; // Once it is served.
} Stream;

typedef TILE_ARRAY(Stream) Streams;

#define FOR_STREAMS(stream, streams)                                                                                   \
  for (Stream *stream = (streams)->items, *stream##_end = stream ? stream + (streams)->count : NULL;                   \
       stream != stream##_end; stream++)

static inline int stream_bytes(const Stream *stream) { return round_up(stream->shared.bytes, SWIZZLE_ALIGNMENT); }

// choose_streams.c

// The reads that gain by being streams, of the whole kernel for a producer or else of one loop's body, in program
// order. It says why any other is not.
Streams choose_streams(Variant *V, MlirOperation scope, bool by_producer);
// Gives up the stream that matters least.
void drop_a_stream(Variant *V, Streams *streams);
bool drop_a_late_stream(Streams *streams); // The largest. False if there is none.
// The scratch space that the ops within `scope` need beside the streams, and the operands that they put in shared
// memory for wgmma.
int shared_beside(Variant *V, MlirOperation scope, const Streams *streams);
// What those of the operands take that cross between warp groups in a loop, and so want a second buffer.
int crossing_bytes(Variant *V, const Streams *streams);
void explain_stream(Variant *V, const Stream *stream, bool by_producer);

// strides.c: sets `strided`, if TMA can copy a gather.
bool find_strides(Variant *V, Stream *stream);

// serve.c

// Replaces a stream's read by a copy in its place, and a buffer where it is first needed. Both lack their ring.
void serve_stream(Variant *V, Stream *stream, Forms *forms, int copying_threads);
// The first and the last op in the stream's block that read its buffer.
void find_readers(const Stream *stream, MlirOperation *first, MlirOperation *last);
MlirValue declare_ring(Variant *V, const TileMaker *at, int stages, int count, const MlirType *buffers);
// Makes a ring for some served streams, and gives each its buffer in it.
MlirValue make_ring(Variant *V, const TileMaker *at, Stream *const *streams, int count);
void give_buffer(const Stream *stream, MlirValue ring, int buffer);
// Whether a trip could take its stages while those of the trip before are still held.
bool has_spare_stages(Variant *V, MlirOperation loop);
void set_stage(MlirOperation copy_or_buffer, MlirValue stage);

// lookahead.c
void pipeline_loops(Variant *V);

// room.c
typedef struct Room {
  Streams streams; // Those that fit, each with its stages. If there are none, nothing has been changed.
  int store_buffers, crossing_bytes;
} Room;
Room deal_room(Variant *V, Streams all);

// roles.c: false, with nothing changed, if the kernel has no stream.
bool split_roles(Variant *V);

// briefs.c: both blocks hold the whole body still. `copies` maps the consumers' values to the producer's, and `needed`
// is what the producer will keep.
void brief_consumers(Variant *V, MlirBlock producer, MlirBlock consumers, const TileMap *copies, Slice *needed);

// pairs.c: whether two blocks should share a multiprocessor, if their rings fit.
bool gains_by_pairs(Variant *V, const Streams *streams);

// order.c
void order_grid(Variant *V);
// slope.c: 1 if an scf.for has more trips further along a grid axis, -1 if it has fewer, and 0 if that is not known.
int slope_of_trips(Variant *V, MlirOperation loop, int axis);

// cluster.c: sets the order of the instances on a roles op, and marks the streams that a cluster shares.
void choose_order(Variant *V, MlirOperation roles, Streams *streams);

// stores.c

// Marks the writes that TMA can do, if one buffer for each warp fits the room. Returns what those take, or 0.
int choose_stores(Variant *V, int room);
bool stores_twice_a_trip(Variant *V); // Whether a loop has a store by TMA that fills more than one such buffer.
// Leaves the kernel's one store to the first trips of the next instance's loop, if that is worth it.
void defer_store(Variant *V, MlirOperation roles, MlirOperation loop);

// Products

// scales.c
void fetch_scales_early(Variant *V);

// start.c: puts wgmma's operands in shared memory, and starts each product as early as its registers allow.
void start_products(Variant *V, MlirOperation scope, int budget);
SharedLayout operand_shared(const Product *product, int operand, const Layout *layout);
bool multiplies_from_registers(Variant *V,
                               const Product *product); // Whether a wgmma's A, which is in them, stays there.
// skew.c
typedef struct Skew {
  int extra; // The values that a trip hands on, after the loop's own.
  // Each makes its ops, and changes `values` from what it is handed to what it hands on.
  void (*trip)(void *context, const TileMaker *at, MlirValue variable, MlirValue *values, bool is_first);
  void (*finish)(void *context, const TileMaker *at, MlirValue *values);
  void *context;
} Skew;
void skew_loop(Variant *V, MlirOperation loop, Skew skew);

// Three ways to run a loop's math beside its products. Each returns false, with nothing changed, if it does not apply.

// next_operand.c: the next trip's operand is computed while a product runs.
bool prepare_ahead(Variant *V, MlirOperation loop, int budget, bool turns);
// rotate.c: the last products are left to the next trip. With `turns`, the warp groups also take turns.
bool rotate_loop(Variant *V, MlirOperation loop, int budget, bool turns);
// stagger.c: the warp groups take two turns in each trip. It may take some of the `room` that shared memory has left.
bool stagger_loop(Variant *V, MlirOperation loop, int budget, int *room);

// crossing.c
typedef struct Crossing {
  Variant *V;
  MlirOperation loop, last_start;
  TileOps operands; // The relayouts that put them in shared memory.
  int more_bytes;   // For their second stage.
  TileMap late;
  TileMap remade; // The cheap ops that the late ones need, and make again for themselves.
} Crossing;
bool find_crossing(Variant *V, MlirOperation loop, Crossing *crossing); // False if its ops cannot be late.
bool is_crossing(const Crossing *crossing, MlirOperation op);
// The loop has two turns, and the second begins with the late products.
void defer_crossing(Crossing *crossing);

// flights.c: waits for each product as late as can be. Returns the first loop of `block` or its branches that keeps its
// products in flight from trip to trip, or null.
MlirOperation await_products(Variant *V, MlirBlock block);

// prefetch.c
void choose_prefetches(Variant *V);

// The variable of a loop's trip number `trips`, counted from that of `from` unless it is null, and whether it exists.
MlirOperation make_ahead(const TileMaker *at, MlirOperation loop, MlirValue from, int trips);

#endif
