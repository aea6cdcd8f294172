// Kernels, helpers, and the ops that enter and leave them.
#ifndef TILE_KERNEL_OPS_TD
#define TILE_KERNEL_OPS_TD

include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "tile/Dialect.td"

class Tile_FunctionOp<string mnemonic> : Tile_Op<mnemonic, [
    IsolatedFromAbove, Symbol, SingleBlockImplicitTerminator<"ReturnOp">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>], [{
    ::mlir::ParseResult $cppClass::parse(::mlir::OpAsmParser &parser, ::mlir::OperationState &state) {
      if (parseFunction(parser, state))
        return ::mlir::failure();
      ensureTerminator(*state.regions[0], parser.getBuilder(), state.location);
      return ::mlir::success();
    }
    void $cppClass::print(::mlir::OpAsmPrinter &printer) { printFunction(printer, *this); }
    void $cppClass::getAsmBlockArgumentNames(::mlir::Region &region, ::mlir::OpAsmSetValueNameFn setName) {
      nameArguments(region, getArgNamesAttr(), setName);
    }
  }]> {
  let regions = (region SizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
}

class Tile_CallingOp<string mnemonic, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [DeclareOpInterfaceMethods<SymbolUserOpInterface>], [{
    ::llvm::LogicalResult $cppClass::verifySymbolUses(::mlir::SymbolTableCollection &symbols) {
      return verifyCalleeInC(*this, symbols.lookupNearestSymbolFrom(*this, getCalleeAttr()));
    }
  }]>;

def Tile_KernelOp : Tile_FunctionOp<"kernel"> {
  let summary = "A function that runs once for each instance of a grid";
  let description = [{
    With `grid [E...] by [T...]`, an axis gets one instance for every T of its extent E, rounded up,
    and T is 1 if `by` is absent. A whole block of threads runs each instance. With `threads [T...]`,
    the grid is the shape of the first `out`, a single thread runs each instance, and T is the shape
    of a block, which holds at most 1024.

    The arguments are scalars and `in`, `out` and `acc` handles. An E is a formula of sizes and integer
    arguments. `where` lists conditions on such formulas, which the launcher checks and the compiler
    assumes. The hints are `warps`, `stages`, `cluster`, `split`, `dependent_launch` and `fastmath`.
    With `check_at_launch`, each
    launch decides what cannot be proved of the outs' owners. Names declared in `<...>` are
    compile-time parameters.

    ```mlir
    tile.kernel @copy<BN = 1024>(%x: !tile.in<[N], f32>, %y: !tile.out<[N], f32>)
        grid [N] by [BN] where [N mod 4 == 0] attributes {warps = 8} {
      ...
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, OptionalAttr<StrArrayAttr>:$arg_names,
    OptionalAttr<ArrayAttr>:$params, OptionalAttr<ArrayAttr>:$grid, OptionalAttr<ArrayAttr>:$by,
    OptionalAttr<ArrayAttr>:$threads, OptionalAttr<ArrayAttr>:$where);
}

def Tile_FuncOp : Tile_FunctionOp<"func"> {
  let summary = "A helper, inlined into the kernels that call it";
  let description = [{
    A helper takes scalars, tiles and handles, and returns scalars and tiles. It may not be
    recursive, and is verified as if inlined. The extent names in its handles are its own: each call
    matches them with the caller's extents.

    ```mlir
    tile.func @square(%x: tensor<8xf32>) -> tensor<8xf32> {
      %y = arith.mulf %x, %x : tensor<8xf32>
      tile.return %y : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$function_type,
    OptionalAttr<StrArrayAttr>:$arg_names, OptionalAttr<ArrayAttr>:$params);
}

def Tile_ReturnOp : Tile_Op<"return", [Pure, Terminator, ParentOneOf<["KernelOp", "FuncOp"]>]> {
  let summary = "Ends a kernel or a helper";
  let description = [{
    Its operands are the helper's results. Without operands it may be left out.

    ```mlir
    tile.return %sum, %count : f32, i32
    ```
  }];
  let arguments = (ins Variadic<Tile_Value>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Tile_CallOp : Tile_CallingOp<"call"> {
  let summary = "Calls a helper";
  let description = [{
    The helper's parameters are inferred from the types of the arguments and results. Those that
    the types leave open take their defaults, or the values in `<...>`.

    ```mlir
    %y = tile.call @square(%x) : (tensor<8xf32>) -> tensor<8xf32>
    %z = tile.call @power<E = 3>(%y) : (tensor<8xf32>) -> tensor<8xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, OptionalAttr<DictionaryAttr>:$bindings, Variadic<AnyType>:$inputs);
  let results = (outs Variadic<Tile_Value>:$outputs);
  let assemblyFormat = [{
    $callee `` custom<Bindings>($bindings) `` `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)
  }];
}

def Tile_LaunchOp : Tile_CallingOp<"launch", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Launches a kernel from host code";
  let description = [{
    Takes a strided memref for each of the kernel's handles, and its scalars. A memref in the
    default memory space is host memory, which is copied to the device and, for an `out` or `acc`,
    back. One in memory space 1 or `#gpu.address_space<global>` is device memory, and is used in
    place. Parameters are inferred as for `tile.call`. The kernel may be in a nested module.

    `stream` takes a CUDA stream, as an `!llvm.ptr` or an `i64`, and `device` the GPU's number, as
    an `i32`. They follow the arguments among the operands, and default to GPU 0's default stream.
    The op returns when the kernel has finished, or with `async` once it is queued. Every memref
    must then be device memory.

    What the types and constants show to be wrong is refused at once: an element type, a rank, an
    extent, a `where` condition, or an output's buffer passed twice. The launcher checks the rest.
    If the launch fails, the program prints why and exits with status 1. With `-> i32` it goes on
    instead, and the result is the runtime's `TileStatus`, which is 0 for success.

    ```mlir
    tile.launch @add<BN = 256>(%a, %b, %c) : memref<?xi32>, memref<?xf64>, memref<?xf64>
    tile.launch async @kernels::@clear(%x) stream(%s : !llvm.ptr) device(%gpu : i32) : memref<?xf32, 1>
    ```
  }];
  let arguments = (ins SymbolRefAttr:$callee, OptionalAttr<DictionaryAttr>:$bindings, Variadic<AnyType>:$inputs,
    UnitAttr:$has_stream, UnitAttr:$has_device, UnitAttr:$async);
  let results = (outs Optional<I32>:$status);
  let hasCustomAssemblyFormat = 1;
  let useCustomPropertiesEncoding = 1;
}

def Tile_IdOp : Tile_Op<"id", [Pure]> {
  let summary = "The instance's position on an axis of the grid";
  let description = [{
    ```mlir
    %row = tile.id 0
    ```
  }];
  let arguments = (ins I64Attr:$axis);
  let results = (outs Index:$result);
  let assemblyFormat = "$axis attr-dict";
}

def Tile_ParamOp : Tile_Op<"param", [Pure]> {
  let summary = "The value of a formula of integer parameters";
  let description = [{
    Specialization makes a constant of it. The result is a scalar or a splat tile, of a type that
    can hold the value. A float is rounded to nearest.

    ```mlir
    %step = tile.param 2 * BK : index
    ```
  }];
  let arguments = (ins AnyAttr:$formula);
  let results = (outs Tile_Value:$result);
  let assemblyFormat = "custom<Formula>($formula) attr-dict `:` type($result)";
}

def Tile_InstrOp : Tile_Op<"instr"> {
  let summary = "One PTX instruction in per-thread code";
  let description = [{
    Only the compiler emits this op, in the `gpu.func`s that `--tile-to-gpu` makes. It is refused in
    a kernel or helper. Its kinds and parameters are internal, and may change in any release.

    ```mlir
    %r:2 = tile.instr "ld.global" [8, 0] (%address, %predicate) : (i64, i1) -> (i32, i32)
    ```
  }];
  let arguments = (ins StrAttr:$kind, DenseI64ArrayAttr:$params, Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$outputs);
  let assemblyFormat = "$kind $params ` ` `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)";
}

#endif
