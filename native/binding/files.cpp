#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <string>
#include <vector>

#include "binding/binding.h"
#include "binding/detached.h"
#include "readers/file_reader.h"

namespace lanescope {
namespace {

constexpr size_t kMaxFileBytes = 16384;

struct Contents {
  std::string bytes;           // all files, end to end
  std::vector<int32_t> sizes;  // a negative one is an errno
};

// One read only: each further read of a sysfs file could run the driver's code again.
int32_t appendFile(const std::string& path, std::string& bytes) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return -errno;
  std::array<char, kMaxFileBytes + 1> buffer;
  const ssize_t length = read(descriptor, buffer.data(), buffer.size());
  const int error = errno;
  close(descriptor);
  if (length < 0) return -error;
  if (std::cmp_greater(length, kMaxFileBytes)) return -EFBIG;
  bytes.append(buffer.data(), length);
  return static_cast<int32_t>(length);
}

Napi::Value readFiles(const Napi::CallbackInfo& info) {
  return runDetached(
      info.Env(),
      [paths = toStrings(info[0])] {
        Contents contents;
        for (const std::string& path : paths) contents.sizes.push_back(appendFile(path, contents.bytes));
        return contents;
      },
      [](Napi::Env env, const Contents& contents) {
        auto sizes = Napi::Int32Array::New(env, contents.sizes.size());
        std::ranges::copy(contents.sizes, sizes.Data());
        auto result = Napi::Object::New(env);
        result["bytes"] = Napi::Buffer<char>::Copy(env, contents.bytes.data(), contents.bytes.size());
        result["sizes"] = sizes;
        return result;
      });
}

Napi::Value fileReader(const Napi::CallbackInfo& info) {
  const auto list = info[0].As<Napi::Array>();
  std::vector<FilePlan> plans(list.Length());
  for (uint32_t i = 0; i < plans.size(); i++) {
    const auto plan = list.Get(i).As<Napi::Object>();
    plans[i].path = plan.Get("path").As<Napi::String>();
    plans[i].keepOpen = plan.Get("keepOpen").ToBoolean();
    const auto words = plan.Get("words").As<Napi::Array>();
    for (uint32_t w = 0; w < words.Length(); w++)
      plans[i].words.push_back(words.Get(w).As<Napi::Number>().Uint32Value());
  }
  return toHandle<Reader>(info.Env(), std::make_shared<FileReader>(std::move(plans)));
}

Napi::Value tryLock(const Napi::CallbackInfo& info) {
  return Napi::Boolean::New(info.Env(), flock(info[0].As<Napi::Number>(), LOCK_EX | LOCK_NB) == 0);
}

}  // namespace

void exportFiles(Napi::Object exports) {
  exports["readFiles"] = Napi::Function::New<readFiles>(exports.Env());
  exports["fileReader"] = Napi::Function::New<fileReader>(exports.Env());
  exports["tryLock"] = Napi::Function::New<tryLock>(exports.Env());
}

}  // namespace lanescope
