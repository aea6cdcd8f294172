#include "passes/codegen/nvvm/stretches.h"

#include <stdbool.h>
#include <string.h>

enum { MOST_UNCUT = 8192, BETWEEN_FENCES = 512 }; // In statements.

static const char fence[] = "\tpmevent 0;\n";

static const char *next_line(const char *line) {
  const char *end = line + strcspn(line, "\n");
  return end + (*end != '\0');
}

static bool starts_with(const char *line, const char *text) { return !strncmp(line, text, strlen(text)); }
static bool ends_statement(const char *line, const char *next) { return next - line > 2 && next[-2] == ';'; }

// A label, a function's brace, the brace round a call and its parameters, or a fence.
static bool ends_stretch(const char *line) {
  return (*line != '\t' && *line != '\n') || starts_with(line, "\t{ // callseq") ||
         starts_with(line, "\t} // callseq") || starts_with(line, "\tpmevent");
}

static void append_stretch(TileArena *arena, TileString *out, const char *line, const char *end, bool cuts) {
  const char *start = line;
  for (int statements = 0; cuts && line < end;) {
    const char *next = next_line(line);
    if (ends_statement(line, next) && ++statements % BETWEEN_FENCES == 0) {
      tile_string_append(arena, out, start, (size_t)(next - start));
      tile_string_append(arena, out, fence, strlen(fence));
      start = next;
    }
    line = next;
  }
  tile_string_append(arena, out, start, (size_t)(end - start));
}

const char *tile_cut_stretches(TileArena *arena, const char *ptx) {
  TileString out = {0};
  int statements = 0;
  for (const char *line = ptx; *line;) {
    const char *next = next_line(line);
    statements += ends_statement(line, next);
    if (ends_stretch(line) || !*next) {
      append_stretch(arena, &out, ptx, next, statements > MOST_UNCUT);
      ptx = next;
      statements = 0;
    }
    line = next;
  }
  return out.text;
}
