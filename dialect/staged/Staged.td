// The IR between the stages of the lowering. It is internal, and may change in any release.
#ifndef TILE_STAGED_TD
#define TILE_STAGED_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Staged_Dialect : Dialect {
  let name = "tile_gpu";
  let cppNamespace = "::mlir::tile_gpu";
  let summary = "A kernel on its way to per-thread code";
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

// The encoding of a tile's type says where its elements are. passes/layout/text.h defines the text.
class Staged_Encoding<string name, string keyword> : AttrDef<Staged_Dialect, name> {
  let mnemonic = keyword;
  let parameters = (ins StringRefParameter<>:$text);
  let assemblyFormat = "`<` $text `>`";
}
def Staged_LayoutAttr : Staged_Encoding<"Layout", "layout">; // In the threads' registers.
def Staged_SharedAttr : Staged_Encoding<"Shared", "shared">; // In shared memory.

def Staged_RingType : TypeDef<Staged_Dialect, "Ring"> { let mnemonic = "ring"; }
def Staged_StageType : TypeDef<Staged_Dialect, "Stage"> { let mnemonic = "stage"; }

// An op with no stated effects stays where it is under other people's passes.
class Staged_Op<string mnemonic, list<Trait> traits = []> : Op<Staged_Dialect, mnemonic, traits>;
defvar Staged_Body = [NoTerminator, SingleBlock, NoRegionArguments];

// A copy of one kernel, compiled for one architecture and one set of facts about its arguments.
def Staged_VariantOp : Staged_Op<"variant", !listconcat(Staged_Body, [IsolatedFromAbove, SymbolTable])> {
  let arguments = (ins StrAttr:$entry, StrAttr:$arch, StrAttr:$stage, UnitAttr:$small,
    DenseI64ArrayAttr:$unit_axes, DenseI64ArrayAttr:$facts);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$entry `for` $arch `after` $stage attr-dict-with-keyword $body";
}

// Accesses. With c as an element's place in the tile, its place on axis a of the handle is exactly
//
//   indices[a] * scales[a] + c[axes[a]]
//
// An axis of -1 adds nothing. An index is a scalar, or a *table*: a tile that is broadcast to the value's shape.

defvar Staged_Place = (ins AnyType:$handle, Variadic<AnyType>:$indices, DenseI64ArrayAttr:$axes,
  DenseI64ArrayAttr:$scales);
defvar Staged_PlaceFormat = "$handle `[` $indices `]` `axes` $axes `scales` $scales ";
defvar Staged_PlaceTypes = "type($handle) `[` type($indices) `]`";

// Only a read of an output has a mask, since what it leaves out may be another instance's. With `length`, only so many
// elements are live along the tile's axis that follows the handle's last, as in the rows of a matrix that lies flat.
def Staged_ReadOp : Staged_Op<"read", [MemoryEffects<[MemRead]>, AttrSizedOperandSegments]> {
  let arguments = !con(Staged_Place, (ins Optional<AnyType>:$mask, Optional<Index>:$length));
  let results = (outs AnyType:$result);
  let assemblyFormat = !strconcat(Staged_PlaceFormat,
    "(`mask` $mask^ `:` type($mask))? (`length` $length^)? attr-dict `:` ",
    Staged_PlaceTypes, " `->` type($result)");
}

// Which of those elements are inside the handle.
def Staged_LiveOp : Staged_Op<"live", [Pure]> {
  let arguments = Staged_Place;
  let results = (outs AnyType:$result);
  let assemblyFormat = !strconcat(Staged_PlaceFormat, "attr-dict `:` ", Staged_PlaceTypes, " `->` type($result)");
}

// A store, or with `combine` an update of an acc, which may give the old values.
def Staged_WriteOp : Staged_Op<"write", [MemoryEffects<[MemWrite]>, AttrSizedOperandSegments]> {
  let arguments = !con(Staged_Place, (ins AnyType:$value, Optional<AnyType>:$mask, Optional<AnyType>:$expected));
  let results = (outs Optional<AnyType>:$old);
  let assemblyFormat = !strconcat("$value `to` ", Staged_PlaceFormat,
    "(`mask` $mask^ `:` type($mask))? (`expecting` $expected^ `:` type($expected))? ",
    "attr-dict `:` type($value) `to` ", Staged_PlaceTypes, " (`->` type($old)^)?");
}

// The same tile in another layout, in shared memory, or out of it.
def Staged_RelayoutOp : Staged_Op<"relayout"> {
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
}

// The least elements along an axis, in order. Each is one or two signed words, of i32 or i64, and the first counts most.
def Staged_SortOp : Staged_Op<"sort", [Pure]> {
  let arguments = (ins Variadic<AnyRankedTensor>:$words, I64Attr:$axis);
  let results = (outs Variadic<AnyRankedTensor>:$sorted);
  let assemblyFormat = "$words `dim` $axis attr-dict `:` type($words) `->` type($sorted)";
}

// Which block this is, of those that share an instance under the variant's `cluster`.
def Staged_RankOp : Staged_Op<"rank", [Pure]> {
  let results = (outs Index:$rank);
  let assemblyFormat = "attr-dict";
}

// All the blocks that share an instance come here. The first gets the sum of their tiles, and the others anything.
def Staged_CollectOp : Staged_Op<"collect", [AllTypesMatch<["source", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
}

// Rings. Each of a ring's stages has the same buffers. One side goes round it with acquire, copy and commit, and the
// other with take, buffer and release.

def Staged_RingOp : Staged_Op<"ring"> {
  let arguments = (ins TypeArrayAttr:$buffers, I64Attr:$stages);
  let results = (outs Staged_RingType:$ring);
  let assemblyFormat = "$stages `x` $buffers attr-dict";
}

// Waits until the next stage is free, or until it is full.
class Staged_NextOp<string mnemonic> : Staged_Op<mnemonic> {
  let arguments = (ins Staged_RingType:$ring);
  let results = (outs Staged_StageType:$stage);
  let assemblyFormat = "$ring attr-dict";
}
def Staged_AcquireOp : Staged_NextOp<"acquire">;
def Staged_TakeOp : Staged_NextOp<"take">;

class Staged_StageOp<string mnemonic> : Staged_Op<mnemonic> {
  let arguments = (ins Staged_RingType:$ring, Staged_StageType:$stage);
  let assemblyFormat = "$ring `[` $stage `]` attr-dict";
}
def Staged_CommitOp : Staged_StageOp<"commit">;   // The stage is full once the copies into it land.
def Staged_ReleaseOp : Staged_StageOp<"release">; // This warp has finished reading it.
// Waits again for a stage that is held. That ends a basic block, so ptxas cannot hoist what follows.
def Staged_RetakeOp : Staged_StageOp<"retake">;

// What a loop carries before its first trip. Releasing it does nothing.
def Staged_NoStageOp : Staged_Op<"no_stage", [Pure]> {
  let results = (outs Staged_StageType:$stage);
  let assemblyFormat = "attr-dict";
}

// Starts to copy a tile into a buffer, with zeros for what is not live.
def Staged_CopyOp : Staged_Op<"copy", [AttrSizedOperandSegments]> {
  let arguments = !con(Staged_Place, (ins Optional<Index>:$length, Staged_RingType:$ring, Staged_StageType:$stage,
    I64Attr:$buffer, StrAttr:$method));
  let assemblyFormat = !strconcat("$method ", Staged_PlaceFormat,
    "(`length` $length^)? `to` $ring `[` $stage `,` $buffer `]` attr-dict `:` ", Staged_PlaceTypes);
}

// Writes a tile to a buffer of a ring `by_turns`. No op waits for such a ring: what the warp groups have done when they
// pass a turn is done for all of them when they take the next.
def Staged_FillOp : Staged_Op<"fill"> {
  let arguments = (ins AnyRankedTensor:$source, Staged_RingType:$ring, Staged_StageType:$stage, I64Attr:$buffer);
  let assemblyFormat = "$source `to` $ring `[` $stage `,` $buffer `]` attr-dict `:` type($source)";
}

def Staged_BufferOp : Staged_Op<"buffer"> {
  let arguments = (ins Staged_RingType:$ring, Staged_StageType:$stage, I64Attr:$buffer);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$ring `[` $stage `,` $buffer `]` attr-dict `:` type($result)";
}

// The variable of a loop with these bounds on a later trip, and whether there is such a trip. `trips` counts from the
// first, or from the one whose variable is `from`.
def Staged_AheadOp : Staged_Op<"ahead", [Pure]> {
  let arguments = (ins AnyType:$lower, AnyType:$upper, AnyType:$step, Optional<AnyType>:$from, I64Attr:$trips,
    UnitAttr:$unsignedCmp);
  let results = (outs AnyType:$variable, I1:$exists);
  let assemblyFormat = [{
    $trips `of` `(` $lower `,` $upper `,` $step `)` (`from` $from^ `:` type($from))? attr-dict
    `:` type($lower) `,` type($upper) `,` type($step) `->` type($variable)
  }];
}

// Products that run in the background. Until an await has passed it on, a result may only be the sum of another
// start, or be carried round a loop.

def Staged_StartOp : Staged_Op<"start", [AllTypesMatch<["c", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$a, AnyRankedTensor:$b, AnyRankedTensor:$c);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$a `,` $b `,` $c attr-dict `:` type($a) `,` type($b) `->` type($result)";
}

// Waits for all but the `pending` newest products. The first operands are their sums, which become the results. The
// rest are tiles in shared memory that they were reading.
def Staged_AwaitOp : Staged_Op<"await"> {
  let arguments = (ins Variadic<AnyRankedTensor>:$values, I64Attr:$pending);
  let results = (outs Variadic<AnyRankedTensor>:$sums);
  let assemblyFormat = "$pending `(` $values `)` attr-dict `:` functional-type($values, $sums)";
}

// Settles a sum's first value before the loop that keeps it in flight, where a write to it would serialize wgmma.
def Staged_PinOp : Staged_Op<"pin", [AllTypesMatch<["source", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$source);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
}

// The warp groups start their products one after another, so that one's math runs beside another's products.
def Staged_TakeTurnOp : Staged_Op<"take_turn"> { let assemblyFormat = "attr-dict"; }
def Staged_PassTurnOp : Staged_Op<"pass_turn"> { let assemblyFormat = "attr-dict"; }

// ptxas moves no math past this, so a wait that follows cannot come before it. The tiles are packed into words first.
def Staged_HoldOp : Staged_Op<"hold"> {
  let arguments = (ins Variadic<AnyRankedTensor>:$tiles);
  let assemblyFormat = "`(` ($tiles^ `:` type($tiles))? `)` attr-dict";
}

// On one of a loop's first trips, sends one panel of the `deferred` write of the block's previous instance.
def Staged_SendOp : Staged_Op<"send"> {
  let arguments = (ins AnyType:$variable);
  let assemblyFormat = "$variable attr-dict `:` type($variable)";
}

// A block whose last warp group is the producer, and whose other warps are the consumers.
def Staged_RolesOp : Staged_Op<"roles", Staged_Body> {
  let regions = (region SizedRegion<1>:$producer, SizedRegion<1>:$consumers);
  let assemblyFormat = "attr-dict-with-keyword `producer` $producer `consumers` $consumers";
}

// The persistent loop: its body runs for each instance that falls to this block.
def Staged_InstancesOp : Staged_Op<"instances", Staged_Body> {
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "attr-dict-with-keyword $body";
}

// Before its first acquire, the producer hands the instance's ids and these integers to the consumers, whose first op
// receives them.
def Staged_BriefOp : Staged_Op<"brief"> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "`(` ($values^ `:` type($values))? `)` attr-dict";
}
def Staged_BriefedOp : Staged_Op<"briefed"> {
  let results = (outs Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict (`:` type($values)^)?";
}

#endif
