#include <algorithm>
#include <string>
#include <vector>

#include "binding/binding.h"
#include "binding/detached.h"
#include "readers/nvml_lists.h"
#include "readers/nvml_reader.h"

namespace lanescope {
namespace {

using nvml::kSuccess;
using nvml::Rows;
using Text = std::array<char, nvml::kTextSize + 1>;  // ends in NUL whatever the library writes

Napi::Value describeRows(Napi::Env env, const Rows& rows) {
  auto numbers = Napi::Float64Array::New(env, rows.numbers.size());
  std::ranges::copy(rows.numbers, numbers.Data());
  auto result = Napi::Object::New(env);
  result["status"] = rows.status;
  result["numbers"] = numbers;
  return result;
}

Napi::Value nvmlOpen(const Napi::CallbackInfo& info) {
  struct Opened {
    std::shared_ptr<nvml::Library> library;
    nvml::Status status;
    uint32_t count;
    Text driver;
  };
  return runDetached(
      info.Env(),
      [path = info[0].As<Napi::String>().Utf8Value()] {
        Opened opened{std::make_shared<nvml::Library>(path)};
        opened.status = opened.library->open();
        if (const nvml::Visit visit(*opened.library); visit) {
          opened.status = opened.library->deviceCount(&opened.count);
          opened.library->driverVersion(opened.driver.data(), nvml::kTextSize);
        }
        return opened;
      },
      [](Napi::Env env, const Opened& opened) {
        auto result = Napi::Object::New(env);
        result["library"] = toHandle(env, opened.library);
        result["status"] = opened.status;
        result["count"] = opened.count;
        result["driver"] = opened.driver.data();
        result["simulated"] = static_cast<bool>(opened.library->standIn);
        return result;
      });
}

Napi::Value nvmlClose(const Napi::CallbackInfo& info) {
  return runDetached(
      info.Env(),
      [library = fromHandle<nvml::Library>(info[0])] {
        library->close();
        return true;
      },
      [](Napi::Env env, bool) { return env.Undefined(); });
}

Napi::Value nvmlCount(const Napi::CallbackInfo& info) {
  return runDetached(
      info.Env(),
      [library = fromHandle<nvml::Library>(info[0])] {
        uint32_t count = 0;
        const nvml::Visit visit(*library);
        return visit && library->deviceCount(&count) == kSuccess ? count : 0;
      },
      Napi::Number::New);
}

Napi::Value nvmlGpu(const Napi::CallbackInfo& info) {
  struct Found {
    nvml::Gpu gpu;
    uint32_t index;
    nvml::Status status = nvml::kUninitialized;
    nvml::PciInfo pci;
    Text model, uuid;
  };
  return runDetached(
      info.Env(),
      [library = fromHandle<nvml::Library>(info[0]), index = info[1].As<Napi::Number>().Uint32Value(),
       address = info[2].IsString() ? info[2].As<Napi::String>().Utf8Value() : ""] {
        Found found{{library}, index};
        const nvml::Visit visit(*library);
        if (!visit) return found;
        found.status = address.empty() ? library->deviceAt(index, &found.gpu.device)
                                       : library->deviceAtAddress(address.c_str(), &found.gpu.device);
        if (found.status != kSuccess) return found;
        if (!address.empty()) library->index(found.gpu.device, &found.index);
        library->name(found.gpu.device, found.model.data(), nvml::kTextSize);
        library->uuid(found.gpu.device, found.uuid.data(), nvml::kTextSize);
        found.status = library->pciInfo(found.gpu.device, &found.pci);
        return found;
      },
      [](Napi::Env env, const Found& found) {
        auto result = Napi::Object::New(env);
        result["gpu"] = toHandle(env, std::make_shared<nvml::GpuLists>(found.gpu));
        result["status"] = found.status;
        result["id"] = nvml::idOf(found.gpu.device);
        result["index"] = found.index;
        result["model"] = found.model.data();
        result["uuid"] = found.uuid.data();
        result["domain"] = found.pci.domain;
        result["bus"] = found.pci.bus;
        result["device"] = found.pci.device;
        return result;
      });
}

std::shared_ptr<nvml::GpuReader> readerFor(const Napi::CallbackInfo& info) {
  const auto list = info[1].As<Napi::Array>();
  std::vector<nvml::Query> queries;
  for (uint32_t i = 0; i < list.Length(); i++) {
    const auto query = list.Get(i).As<Napi::Array>();
    queries.push_back({query.Get(0U).As<Napi::String>(), query.Get(1).ToNumber(), query.Get(2).ToNumber()});
  }
  return std::make_shared<nvml::GpuReader>(*fromHandle<nvml::GpuLists>(info[0]), std::move(queries));
}

Napi::Value nvmlReader(const Napi::CallbackInfo& info) { return toHandle<Reader>(info.Env(), readerFor(info)); }

Napi::Value nvmlRead(const Napi::CallbackInfo& info) {
  return runDetached(
      info.Env(),
      [reader = readerFor(info)] {
        Rows rows{kSuccess};
        for (const auto [status, value] : reader->answer()) {
          rows.numbers.insert(rows.numbers.end(), {static_cast<double>(status), static_cast<double>(value)});
        }
        return rows;
      },
      describeRows);
}

Napi::Value nvmlProcesses(const Napi::CallbackInfo& info) {
  return runDetached(
      info.Env(),
      [gpu = fromHandle<nvml::GpuLists>(info[0])] {
        return std::array{gpu->processes(false), gpu->processes(true), gpu->processActivity()};
      },
      [](Napi::Env env, const std::array<Rows, 3>& lists) {
        auto result = Napi::Object::New(env);
        result["compute"] = describeRows(env, lists[0]);
        result["graphics"] = describeRows(env, lists[1]);
        result["activity"] = describeRows(env, lists[2]);
        return result;
      });
}

Napi::Value nvmlActivity(const Napi::CallbackInfo& info) {
  const auto ids = info[2].As<Napi::Uint32Array>();
  return runDetached(
      info.Env(),
      [gpu = fromHandle<nvml::GpuLists>(info[0]), ofInstances = info[1].As<Napi::Boolean>().Value(),
       metrics = std::vector(ids.Data(), ids.Data() + ids.ElementLength())] {
        return gpu->activity(ofInstances, metrics);
      },
      describeRows);
}

Napi::Value nvmlNextXid(const Napi::CallbackInfo& info) {
  return runDetached(info.Env(), [gpu = fromHandle<nvml::GpuLists>(info[0])] { return gpu->nextXid(); }, describeRows);
}

}  // namespace

void exportNvml(Napi::Object exports) {
  const Napi::Env env = exports.Env();
  exports["nvmlOpen"] = Napi::Function::New<nvmlOpen>(env);
  exports["nvmlClose"] = Napi::Function::New<nvmlClose>(env);
  exports["nvmlCount"] = Napi::Function::New<nvmlCount>(env);
  exports["nvmlGpu"] = Napi::Function::New<nvmlGpu>(env);
  exports["nvmlReader"] = Napi::Function::New<nvmlReader>(env);
  exports["nvmlRead"] = Napi::Function::New<nvmlRead>(env);
  exports["nvmlProcesses"] = Napi::Function::New<nvmlProcesses>(env);
  exports["nvmlActivity"] = Napi::Function::New<nvmlActivity>(env);
  exports["nvmlNextXid"] = Napi::Function::New<nvmlNextXid>(env);
}

}  // namespace lanescope
