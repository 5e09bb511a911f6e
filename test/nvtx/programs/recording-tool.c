// A stand-in for the profiler, for resource names alone: without a GPU, a report of nsys holds none.

#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static const void* registerString(void* domain, const char* text) { return domain ? domain : text; }
static void nameDevice(int device, const char* name) { printf("device %d %s\n", device, name); }
static void nameContext(void* context, const char* name) { printf("context %p %s\n", context, name); }
static void nameStream(void* stream, const char* name) { printf("stream %p %s\n", stream, name); }

static void attach(const NvtxExportTableCallbacks* callbacks, NvtxCallbackModule module, int call, void* function) {
  NvtxFunctionTable table = 0;
  unsigned size = 0;
  callbacks->GetModuleFunctionTable(module, &table, &size);
  *table[call] = (NvtxFunctionPointer)function;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t exportTable) {
  const NvtxExportTableCallbacks* callbacks = exportTable(NVTX_ETID_CALLBACKS);
  attach(callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, registerString);
  attach(callbacks, NVTX_CB_MODULE_CUDART, NVTX_CBID_CUDART_NameCudaDeviceA, nameDevice);
  attach(callbacks, NVTX_CB_MODULE_CUDA, NVTX_CBID_CUDA_NameCuContextA, nameContext);
  attach(callbacks, NVTX_CB_MODULE_CUDA, NVTX_CBID_CUDA_NameCuStreamA, nameStream);
  return 1;
}
