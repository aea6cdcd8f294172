#include "runtime/contract/owner_table.h"

#include <stdlib.h>

enum { SLOT_BYTES = sizeof(uint32_t) + sizeof(int64_t), LEAST_CAPACITY = 1 << 10, MOST_FIRST_CAPACITY = 1 << 20 };
enum { CELL_EFFORT = 4, REGION_EFFORT = 16 };
enum { INSTANCE, BOX, BOUNDS }; // The words of a postponed region.

static int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : a; }

TileCells tile_cells_of(const TileCall *call, int argument) {
  const TileOwnerProgram *program = &call->contract->owners;
  TileCells cells = {.rank = call->contract->arguments[argument].rank, .count = 1};
  for (int axis = 0; axis < cells.rank; axis++) {
    int64_t side = 0, extent = call->arguments[argument].shape[axis];
    for (const TileBox *box = program->boxes; box < program->boxes + program->box_count; box++)
      if (box->argument == argument)
        side = gcd(side, tile_is_run_box(box->kind) ? 1 : box->extents[axis]);
    cells.sides[axis] = side ? side : extent;
    cells.counts[axis] = (extent - 1) / cells.sides[axis] + 1;
    cells.count *= cells.counts[axis];
  }
  return cells;
}

static inline uint32_t *owner_of(TileOwnerTable *table, int64_t cell) {
  if (!table->keys)
    return &table->owners[cell];
  uint64_t slot = (uint64_t)cell * UINT64_C(0x9E3779B97F4A7C15) >> (64 - __builtin_ctzll((uint64_t)table->capacity));
  while (table->owners[slot] && table->keys[slot] != cell)
    slot = (slot + 1) & (uint64_t)(table->capacity - 1);
  table->used += !table->owners[slot];
  table->keys[slot] = cell;
  return &table->owners[slot];
}

static TileTableStatus grow(TileOwnerTable *table) {
  TileOwnerTable old = *table;
  int64_t capacity = old.capacity ? 2 * old.capacity : LEAST_CAPACITY;
  while (capacity < 2 * table->expected && capacity < MOST_FIRST_CAPACITY)
    capacity *= 2;
  int64_t array_bytes = table->cells.count * (int64_t)sizeof(uint32_t);
  bool is_array = array_bytes <= capacity * SLOT_BYTES;
  if ((is_array ? array_bytes : capacity * SLOT_BYTES) > TILE_MAX_OWNER_TABLE_BYTES)
    return TILE_TABLE_TOO_LARGE;
  table->capacity = is_array ? table->cells.count : capacity;
  table->owners = calloc((size_t)table->capacity, sizeof(uint32_t));
  table->keys = is_array ? NULL : calloc((size_t)capacity, sizeof(int64_t));
  table->used = 0;
  bool has_memory = table->owners && (is_array || table->keys);
  for (int64_t slot = 0; slot < old.capacity && old.keys && has_memory; slot++)
    if (old.owners[slot])
      *owner_of(table, old.keys[slot]) = old.owners[slot];
  free(old.owners);
  free(old.keys);
  return has_memory ? TILE_TABLE_OK : TILE_TABLE_NO_MEMORY;
}

static bool precedes(TileCollision a, TileCollision b) {
  return a.first != b.first ? a.first < b.first : a.second != b.second ? a.second < b.second : a.cell < b.cell;
}

// A cell keeps its least owner. So its two least meet there, in whatever order they come.
TileTableStatus tile_table_give(TileOwnerTable *table, int64_t cell, int64_t count, int64_t instance, int box) {
  if ((*table->effort -= count * CELL_EFFORT) < 0)
    return TILE_TABLE_TOO_LONG;
  for (int64_t end = cell + count; cell < end; cell++) {
    bool is_full = !table->owners || (table->keys && 2 * table->used >= table->capacity);
    TileTableStatus status = is_full ? grow(table) : TILE_TABLE_OK;
    if (status)
      return status;
    uint32_t *owner = owner_of(table, cell);
    int64_t other = *owner ? *owner - 1 : instance;
    TileCollision met = {other < instance ? other : instance, other < instance ? instance : other, cell, box};
    *owner = (uint32_t)met.first + 1;
    if (other != instance && (!table->collision.second || precedes(met, table->collision)))
      table->collision = met;
  }
  return TILE_TABLE_OK;
}

static TileTableStatus give_rows(TileOwnerTable *table, const TileRegion *region, int axis, int64_t outer,
                                 int64_t instance, int box) {
  int64_t first = outer * table->cells.counts[axis] + region->starts[axis];
  int64_t length = region->ends[axis] - region->starts[axis];
  if (axis + 1 == table->cells.rank)
    return tile_table_give(table, first, length, instance, box);
  TileTableStatus status = TILE_TABLE_OK;
  for (int64_t i = 0; i < length && !status; i++)
    status = give_rows(table, region, axis + 1, first + i, instance, box);
  return status;
}

// Postponed regions

static int region_words(const TileOwnerTable *table) { return BOUNDS + 2 * table->cells.rank; }

TileTableStatus tile_table_give_region(TileOwnerTable *table, const TileRegion *region, int64_t instance, int box) {
  if (!table->postpones)
    return give_rows(table, region, 0, 0, instance, box);
  if ((*table->effort -= REGION_EFFORT) < 0)
    return TILE_TABLE_TOO_LONG;
  if (table->word_count + region_words(table) > table->room) {
    int64_t room = table->room ? 2 * table->room : LEAST_CAPACITY;
    if (room * (int64_t)sizeof(int64_t) > TILE_MAX_OWNER_TABLE_BYTES)
      return TILE_TABLE_TOO_LARGE;
    int64_t *larger = realloc(table->postponed, (size_t)room * sizeof(int64_t));
    if (!larger)
      return TILE_TABLE_NO_MEMORY;
    table->postponed = larger;
    table->room = room;
  }
  int64_t *words = table->postponed + table->word_count;
  table->word_count += region_words(table);
  words[INSTANCE] = instance;
  words[BOX] = box;
  for (int axis = 0; axis < table->cells.rank; axis++) {
    words[BOUNDS + 2 * axis] = region->starts[axis];
    words[BOUNDS + 2 * axis + 1] = region->ends[axis];
  }
  return TILE_TABLE_OK;
}

static int compare_numbers(const void *left, const void *right) {
  int64_t x = *(const int64_t *)left, y = *(const int64_t *)right;
  return (x > y) - (x < y);
}

// Regions mostly follow one another, or repeat, so what is at hand is not listed again and seldom needs sorting.
static bool cut_axis(TileOwnerTable *table, int axis) {
  int stride = region_words(table);
  int64_t *cuts = table->cuts[axis] = malloc((size_t)(2 * table->word_count / stride) * sizeof *cuts), count = 0;
  if (!cuts)
    return false;
  bool is_sorted = true;
  for (int64_t at = BOUNDS + 2 * axis; at < table->word_count; at += stride) {
    for (int side = 0; side < 2; side++) {
      int64_t cut = table->postponed[at + side];
      if ((count > 0 && cuts[count - 1] == cut) || (count > 1 && cuts[count - 2] == cut))
        continue;
      is_sorted &= !count || cuts[count - 1] < cut;
      cuts[count++] = cut;
    }
  }
  if (!is_sorted)
    qsort(cuts, (size_t)count, sizeof *cuts, compare_numbers);
  int64_t last = 0;
  for (int64_t i = 1; i < count; i++)
    if (cuts[i] != cuts[last])
      cuts[++last] = cuts[i];
  table->cells.counts[axis] = last;
  return true;
}

// The number of a cut, which is often the `recent` one or the next.
static int64_t find_cut(const TileOwnerTable *table, int axis, int64_t cut, int64_t recent) {
  const int64_t *cuts = table->cuts[axis];
  int64_t last = table->cells.counts[axis];
  for (int64_t near = recent; near <= recent + 1 && near <= last; near++)
    if (cuts[near] == cut)
      return near;
  return (const int64_t *)bsearch(&cut, cuts, (size_t)last + 1, sizeof cut, compare_numbers) - cuts;
}

TileTableStatus tile_table_settle(TileOwnerTable *table) {
  if (!table->word_count)
    return TILE_TABLE_OK;
  table->cells.count = 1;
  for (int axis = 0; axis < table->cells.rank; axis++) {
    if (!cut_axis(table, axis))
      return TILE_TABLE_NO_MEMORY;
    table->cells.count *= table->cells.counts[axis];
  }
  table->expected = table->word_count / region_words(table);
  TileRegion region = {0};
  TileTableStatus status = TILE_TABLE_OK;
  for (int64_t at = 0; at < table->word_count && !status; at += region_words(table)) {
    const int64_t *words = table->postponed + at;
    for (int axis = 0; axis < table->cells.rank; axis++) {
      region.starts[axis] = find_cut(table, axis, words[BOUNDS + 2 * axis], region.starts[axis]);
      region.ends[axis] = find_cut(table, axis, words[BOUNDS + 2 * axis + 1], region.starts[axis]);
    }
    status = give_rows(table, &region, 0, 0, words[INSTANCE], (int)words[BOX]);
  }
  return status;
}

int64_t tile_table_element(const TileOwnerTable *table, int64_t cell, const int64_t *shape) {
  int64_t position = 0, stride = 1;
  for (int axis = table->cells.rank - 1; axis >= 0; cell /= table->cells.counts[axis], stride *= shape[axis--]) {
    int64_t place = cell % table->cells.counts[axis];
    position += (table->cuts[axis] ? table->cuts[axis][place] : place) * table->cells.sides[axis] * stride;
  }
  return position;
}

void tile_owner_table_free(TileOwnerTable *table) {
  for (int axis = 0; axis < table->cells.rank; axis++)
    free(table->cuts[axis]);
  free(table->postponed);
  free(table->owners);
  free(table->keys);
}
