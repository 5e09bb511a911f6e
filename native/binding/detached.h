#pragma once

#include <napi.h>

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>

namespace lanescope {

// Runs `work()` on a new thread, then resolves with `toJs(env, result)` or rejects with what `work` threw.
//
// For calls into drivers, which may never return. Node's own thread pool will not do: it has four threads, and the
// process cannot exit while one is stuck. A pending call does not keep the event loop alive.
template <typename Work, typename ToJs>
Napi::Promise runDetached(Napi::Env env, Work work, ToJs toJs) {
  struct Call {
    Napi::Promise::Deferred promise;
    std::optional<std::invoke_result_t<Work>> result;
    std::string error;
    std::mutex mutex;
    bool abandoned = false;  // the environment has gone, and the thread-safe function with it
  };
  const std::shared_ptr<Call> call(new Call{Napi::Promise::Deferred::New(env)});
  const auto done = Napi::ThreadSafeFunction::New(env, Napi::Function(), "lanescope", 0, 1, [call](Napi::Env) {
    const std::lock_guard lock(call->mutex);
    call->abandoned = true;
  });
  done.Unref(env);
  std::thread([call, done, work = std::move(work), toJs = std::move(toJs)] {
    try {
      call->result = work();
    } catch (const std::exception& error) {
      call->error = error.what();
    }
    const std::lock_guard lock(call->mutex);
    if (call->abandoned) return;
    done.NonBlockingCall([call, toJs](Napi::Env env, Napi::Function) {
      if (call->result) {
        call->promise.Resolve(toJs(env, *call->result));
      } else {
        call->promise.Reject(Napi::Error::New(env, call->error).Value());
      }
    });
    done.Release();
  }).detach();
  return call->promise.Promise();
}

}  // namespace lanescope
