// From the llvm and nvvm dialects to PTX, through LLVM's C API.
#include "dialect/support/diagnostic.h"
#include "passes/codegen/nvvm/backend.h"
#include "passes/codegen/nvvm/errata.h"
#include "passes/codegen/nvvm/gate.h"
#include "passes/codegen/nvvm/libdevice.h"
#include "passes/codegen/nvvm/stretches.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <mlir-c/Target/LLVMIR.h>
#include <pthread.h>
#include <string.h>

static const char triple[] = "nvptx64-nvidia-cuda";

// Each library function loses the branches on its configuration before it is copied to its many callers.
static const char inline_libdevice[] = "function(sroa,instsimplify,simplifycfg),always-inline,globaldce";

static void register_target(void) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

static bool fail_with(TileError *error, char *message) {
  tile_fail(error, "LLVM failed: %s", message);
  LLVMDisposeMessage(message);
  return false;
}

// Without a handler, LLVM exits the process on an error.
static void keep_first_error(LLVMDiagnosticInfoRef diagnostic, void *data) {
  TileError *error = data;
  if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError && !*error->message)
    fail_with(error, LLVMGetDiagInfoDescription(diagnostic));
}

static LLVMTargetMachineRef create_machine(TileArch arch, TileError *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_target);
  LLVMTargetRef target;
  char *message;
  if (LLVMGetTargetFromTriple(triple, &target, &message)) {
    fail_with(error, message);
    return NULL;
  }
  // The default options fuse only ops flagged `contract`, and print the others with a rounding mode, which ptxas
  // takes as an order not to fuse them either.
  return LLVMCreateTargetMachine(target, triple, tile_arch_name(arch).text, TILE_PTX_FEATURE, LLVMCodeGenLevelLess,
                                 LLVMRelocDefault, LLVMCodeModelDefault);
}

static bool run_passes(LLVMModuleRef module, const char *pipeline, LLVMTargetMachineRef machine, TileError *error) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef failure = LLVMRunPasses(module, pipeline, machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (!failure)
    return true;
  char *message = LLVMGetErrorMessage(failure);
  tile_fail(error, "LLVM failed: %s", message);
  LLVMDisposeErrorMessage(message);
  return false;
}

static bool generate(LLVMModuleRef module, LLVMTargetMachineRef machine, TileArch arch, LLVMMemoryBufferRef *ptx,
                     TileError *error) {
  LLVMSetTarget(module, triple);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMSetModuleDataLayout(module, layout);
  LLVMDisposeTargetData(layout);
  if (tile_calls_libdevice(module) &&
      !(tile_link_libdevice(module, arch, error) && run_passes(module, inline_libdevice, machine, error)))
    return false;
  char *message;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, &message, ptx))
    return fail_with(error, message);
  return !*error->message;
}

// LLVM escapes a quote in a source file's name with a backslash, but ptxas ends a string at any quote.
static const char *respell_quotes(TileArena *arena, const char *ptx) {
  const char *at = strstr(ptx, "\n\t.file\t");
  TileString text = {0};
  for (; at && (at = strchr(at, '\\')) && at[1]; at += 2) {
    if (at[1] != '"')
      continue;
    tile_string_printf(arena, &text, "%.*s\\042", (int)(at - ptx), ptx);
    ptx = at + 2;
  }
  return text.text ? tile_arena_printf(arena, "%s%s", text.text, ptx) : ptx;
}

const char *tile_emit_ptx(TileArena *arena, MlirOperation gpu_module, TileArch arch) {
  TileError error = {""};
  LLVMContextRef context = LLVMContextCreate();
  tile_skip_quadratic_passes(context);
  LLVMContextSetDiscardValueNames(context, true);
  LLVMContextSetDiagnosticHandler(context, keep_first_error, &error);
  LLVMModuleRef module = mlirTranslateModuleToLLVMIR(gpu_module, context);
  LLVMTargetMachineRef machine = module ? create_machine(arch, &error) : NULL;
  LLVMMemoryBufferRef buffer = NULL;
  bool generated = machine && generate(module, machine, arch, &buffer, &error);
  LLVMDisposeTargetMachine(machine);
  LLVMContextDispose(context);

  const char *ptx = NULL;
  if (generated)
    ptx = respell_quotes(arena,
                         tile_arena_printf(arena, "%.*s", (int)LLVMGetBufferSize(buffer), LLVMGetBufferStart(buffer)));
  else
    tile_error(mlirOperationGetLocation(gpu_module), "%s", module ? error.message : "cannot translate to LLVM IR");
  LLVMDisposeMemoryBuffer(buffer);
  return ptx ? tile_cut_stretches(arena, tile_avoid_errata(arena, ptx, arch)) : NULL;
}
