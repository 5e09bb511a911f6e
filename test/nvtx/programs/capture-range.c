// Waits, then holds the range "go" for as many milliseconds as its argument says.
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char** arguments) {
  usleep(300000);
  nvtxRangePushA("go");
  usleep(count > 1 ? atoi(arguments[1]) * 1000 : 0);
  nvtxRangePop();
  return 0;
}
