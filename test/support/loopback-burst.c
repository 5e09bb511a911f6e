// A program to profile: after a pause it sends argv[1] bytes to itself over loopback, inside an NVTX range.
#include <arpa/inet.h>
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  static char chunk[32768];
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0), sender = socket(AF_INET, SOCK_STREAM, 0);
  if (argc < 2 || bind(listener, (void*)&address, size) || listen(listener, 1) ||
      getsockname(listener, (void*)&address, &size) || connect(sender, (void*)&address, size)) {
    return 1;
  }
  const int receiver = accept(listener, NULL, NULL);
  nvtxMarkA("ready");
  sleep(2);
  nvtxRangePushA("burst");
  for (long left = atol(argv[1]); left > 0; left -= sizeof chunk) {
    if (write(sender, chunk, sizeof chunk) < 0 || recv(receiver, chunk, sizeof chunk, MSG_WAITALL) < 0) return 1;
  }
  nvtxRangePop();
  usleep(300000);
  return 0;
}
