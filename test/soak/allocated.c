// A Node addon whose one function gives the bytes that malloc has handed out and not got back, on all threads.
#include <malloc.h>
#include <node_api.h>

static napi_value allocated(napi_env env, napi_callback_info info) {
  (void)info;
  const struct mallinfo2 usage = mallinfo2();
  napi_value bytes = NULL;
  napi_create_double(env, (double)(usage.uordblks + usage.hblkhd), &bytes);
  return bytes;
}

NAPI_MODULE_INIT() {
  napi_create_function(env, NULL, 0, allocated, NULL, &exports);
  return exports;
}
