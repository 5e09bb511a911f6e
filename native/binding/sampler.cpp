#include "sampler/sampler.h"

#include "binding/binding.h"

namespace lanescope {
namespace {

int64_t nanoseconds(Napi::Value value) { return value.As<Napi::Number>().Int64Value(); }

class JsSampler : public Napi::ObjectWrap<JsSampler> {
 public:
  // Takes the reader out of its handle, so that it is destroyed when sampling ends.
  explicit JsSampler(const Napi::CallbackInfo& info)
      : ObjectWrap(info),
        sampler_(std::move(fromHandle<Reader>(info[0])), nanoseconds(info[1]),
                 info[2].As<Napi::Number>().Uint32Value()) {}

  Napi::Value queued(const Napi::CallbackInfo& info) {
    return Napi::Number::New(info.Env(), static_cast<double>(sampler_.ring().size()));
  }

  Napi::Value drainInto(const Napi::CallbackInfo& info) {
    auto buffer = info[0].As<Napi::ArrayBuffer>();
    const std::span words(static_cast<uint64_t*>(buffer.Data()), info[1].As<Napi::Number>().Uint32Value() / 8);
    return Napi::Number::New(info.Env(), static_cast<double>(sampler_.ring().pop(words)));
  }

  void setInterval(const Napi::CallbackInfo& info) { sampler_.setInterval(nanoseconds(info[0])); }

  Napi::Value stop(const Napi::CallbackInfo& info) {
    sampler_.stop();
    return Napi::Boolean::New(info.Env(), sampler_.waitUntilStopped(nanoseconds(info[0])));
  }

 private:
  Sampler sampler_;
};

}  // namespace

void exportSampler(Napi::Object exports) {
  exports["Sampler"] = JsSampler::DefineClass(exports.Env(), "Sampler",
                                              {
                                                  JsSampler::InstanceMethod<&JsSampler::queued>("queued"),
                                                  JsSampler::InstanceMethod<&JsSampler::drainInto>("drainInto"),
                                                  JsSampler::InstanceMethod<&JsSampler::setInterval>("setInterval"),
                                                  JsSampler::InstanceMethod<&JsSampler::stop>("stop"),
                                              });
}

}  // namespace lanescope
