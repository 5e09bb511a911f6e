#include <algorithm>
#include <memory>

#include "binding/binding.h"
#include "ranges/reader.h"

namespace lanescope {

namespace {

Napi::Value openRanges(const Napi::CallbackInfo& info) {
  const auto reader = std::make_shared<ranges::Reader>();
  const Napi::Env env = info.Env();
  auto result = Napi::Object::New(env);
  result["descriptor"] = reader->descriptor();
  result["dropped"] = Napi::Function::New(env, [reader](const Napi::CallbackInfo& call) {
    return Napi::Number::New(call.Env(), static_cast<double>(reader->dropped()));
  });
  result["take"] = Napi::Function::New(env, [reader](const Napi::CallbackInfo& call) {
    const std::vector<double> taken = reader->take();
    auto numbers = Napi::Float64Array::New(call.Env(), taken.size());
    std::ranges::copy(taken, numbers.Data());
    return numbers;
  });
  result["name"] = Napi::Function::New(env, [reader](const Napi::CallbackInfo& call) {
    const auto textOf = [&](const ranges::Name* name) {
      return name == nullptr
                 ? Napi::String::New(call.Env(), "")
                 : Napi::String::New(call.Env(), name->text.data(), std::min<size_t>(name->length, name->text.size()));
    };
    const ranges::Name* name = reader->name(call[0].As<Napi::Number>());
    auto named = Napi::Object::New(call.Env());
    named["name"] = textOf(name);
    named["domain"] = textOf(name == nullptr ? nullptr : reader->name(name->domain));
    return named;
  });
  return result;
}

}  // namespace

void exportRanges(Napi::Object exports) { exports["openRanges"] = Napi::Function::New<openRanges>(exports.Env()); }

}  // namespace lanescope
