#pragma once

#include <napi.h>

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

namespace lanescope {

// Gives each job a thread to itself: one that is idle, or else a new one. So no job ever waits for another to end.
class DetachedThreads {
 public:
  using Job = std::function<void()>;

  static void run(Job job) {
    static auto* const threads = new DetachedThreads;  // never freed, as they are never joined
    std::unique_lock lock(threads->mutex_);
    if (threads->idle_.empty()) {
      std::thread([worker = std::make_shared<Worker>(std::move(job))] { threads->serve(worker); }).detach();
      return;
    }
    const auto worker = std::move(threads->idle_.back());  // the last to have worked, so that spare ones expire
    threads->idle_.pop_back();
    worker->job = std::move(job);
    lock.unlock();
    worker->hasJob.notify_one();
  }

 private:
  static constexpr std::chrono::seconds kMaxIdleTime{6};  // longer than any source waits between polls

  struct Worker {
    explicit Worker(Job first) : job(std::move(first)) {}
    Job job;
    std::condition_variable hasJob;
  };

  void serve(const std::shared_ptr<Worker>& worker) {
    for (;;) {
      std::exchange(worker->job, nullptr)();
      std::unique_lock lock(mutex_);
      idle_.push_back(worker);
      if (worker->hasJob.wait_for(lock, kMaxIdleTime, [&] { return worker->job != nullptr; })) continue;
      std::erase(idle_, worker);
      return;
    }
  }

  std::mutex mutex_;  // guards the list, and the job of a worker that is on it
  std::vector<std::shared_ptr<Worker>> idle_;
};

// The way back from other threads to one JavaScript thread. It does not keep the event loop alive.
class JsThread {
 public:
  static std::shared_ptr<JsThread> of(Napi::Env env) {
    thread_local std::weak_ptr<JsThread> known;
    if (auto thread = known.lock()) return thread;
    auto thread = std::make_shared<JsThread>();
    thread->calls_ = Napi::ThreadSafeFunction::New(env, Napi::Function(), "lanescope", 0, 1, [thread](Napi::Env) {
      const std::lock_guard lock(thread->mutex_);
      thread->hasEnded_ = true;
    });
    thread->calls_.Unref(env);
    known = thread;
    return thread;
  }

  template <typename Callback>
  void post(Callback callback) {
    const std::lock_guard lock(mutex_);
    if (!hasEnded_) hasEnded_ = calls_.NonBlockingCall(std::move(callback)) == napi_closing;
  }

 private:
  Napi::ThreadSafeFunction calls_;
  std::mutex mutex_;
  bool hasEnded_ = false;  // the environment has gone, and the thread-safe function with it
};

// Runs `work()` on a thread of its own, then resolves with `toJs(env, result)` or rejects with what `work` threw.
//
// For calls into drivers, which may never return. Node's own thread pool will not do: it has four threads, and the
// process cannot exit while one is stuck. A pending call does not keep the event loop alive.
template <typename Work, typename ToJs>
Napi::Promise runDetached(Napi::Env env, Work work, ToJs toJs) {
  struct Call {
    Napi::Promise::Deferred promise;
    std::optional<std::invoke_result_t<Work>> result;
    std::string error;
  };
  const std::shared_ptr<Call> call(new Call{Napi::Promise::Deferred::New(env)});
  DetachedThreads::run([call, caller = JsThread::of(env), work = std::move(work), toJs = std::move(toJs)] {
    try {
      call->result = work();
    } catch (const std::exception& error) {
      call->error = error.what();
    }
    caller->post([call, toJs](Napi::Env env, Napi::Function) {
      if (call->result) {
        call->promise.Resolve(toJs(env, *call->result));
      } else {
        call->promise.Reject(Napi::Error::New(env, call->error).Value());
      }
    });
  });
  return call->promise.Promise();
}

}  // namespace lanescope
