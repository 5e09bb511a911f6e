// One NVTX range, "step", around one function, "inner".

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

void inner(void) { sleep(1); }

int main(void) {
  nvtxRangePushA("step");
  inner();
  nvtxRangePop();
}
