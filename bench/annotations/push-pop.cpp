// Prints the CPU nanoseconds of one NVTX push and pop from C, with a registered string.

#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

int main(int /*count*/, char** arguments) {
  const int calls = std::atoi(arguments[1]);
  const nvtxEventAttributes_t event{
      .version = NVTX_VERSION,
      .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
      .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
      .message = {.registered = nvtxDomainRegisterStringA(nullptr, "step")},
  };
  const std::clock_t began = std::clock();
  for (int i = 0; i < calls; i++) {
    nvtxDomainRangePushEx(nullptr, &event);
    nvtxDomainRangePop(nullptr);
  }
  std::printf("ns=%f\n", static_cast<double>(std::clock() - began) * 1e9 / CLOCKS_PER_SEC / calls);
}
