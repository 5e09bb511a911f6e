// What -finstrument-functions calls on entering and leaving each function.

#include <pthread.h>

#include <cerrno>
#include <unordered_map>
#include <utility>

#include "functions/call_stack.h"
#include "functions/catalog.h"
#include "nvtx/profiler.h"

namespace lanescope {
namespace {

// Never destroyed, since hooks run until the process ends.
struct Process {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("Functions");
  Filter filter;
  Catalog catalog{domain, filter};
  pthread_key_t threadKey{};
};
Process* process = nullptr;  // null without a profiler

uintptr_t number(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

class Thread {
 public:
  Thread() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
    pthread_attr_getstack(&attributes, &stackBottom_, &stackSize_);
    pthread_attr_destroy(&attributes);
  }

  void enter(void* function, void* returnsTo, const Frame* frame, void* hookSite) {
    // The program may have been built without frame pointers. The right return address proves that this is one.
    const void* here = __builtin_frame_address(0);
    const bool isKnown = isOnStack(here) && frame > here && number(frame) % alignof(Frame) == 0 &&
                         isOnStack(&frame->returnsTo) && frame->returnsTo == number(returnsTo);
    const Call call{number(function), number(returnsTo), isKnown ? frame : nullptr, number(hookSite)};
    calls_.endAbandoned(call);
    calls_.enter(call, lookUp(call.function));
  }

  void exit(void* function, void* hookFrame, bool isTailCall) {
#ifdef __x86_64__
    // A function that jumps to the hook has left its frame, and the hook's takes the same address.
    const uintptr_t lowestFrame = number(hookFrame) + (isTailCall ? 0 : 1);
#else
    const uintptr_t lowestFrame = isTailCall ? 0 : number(hookFrame);
#endif
    calls_.exit(number(function), isOnStack(hookFrame) ? lowestFrame : 0);
  }

 private:
  // False on the stack of a fiber or a signal handler, whose addresses say nothing about depth.
  bool isOnStack(const void* address) const { return number(address) - number(stackBottom_) < stackSize_; }

  const Function& lookUp(uintptr_t address) {
    // Neither the program nor a library that this thread is running in can have been unloaded.
    const auto known = functions_.find(address);
    if (known != functions_.end() && (known->second.library == 0 || calls_.isInside(known->second.library))) {
      return known->second;
    }
    if (const uint64_t unloads = unloadCount(); unloads != unloads_) {
      unloads_ = unloads;
      functions_.clear();
    } else if (known != functions_.end()) {
      return known->second;
    }
    // Reading files must not give the program cancellation points that it does not have.
    int cancelState = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelState);
    const Function function = process->catalog.resolve(address, unloads_);
    pthread_setcancelstate(cancelState, nullptr);
    return functions_[address] = function;
  }

  CallStack calls_{process->domain, process->filter.maxDepth()};
  std::unordered_map<uintptr_t, Function> functions_;
  uint64_t unloads_ = 0;
  void* stackBottom_ = nullptr;
  size_t stackSize_ = 0;
};

// Neither has a destructor, since the program's own thread_local destructors call the hooks.
thread_local Thread* thisThread = nullptr;
thread_local volatile bool isBusy = false;

// Keeps errno, and keeps out the hooks of what runs meanwhile: the program's signal handlers and its operator new.
class Busy {
 public:
  Busy() { isBusy = true; }
  ~Busy() {
    errno = errno_;
    isBusy = false;
  }

 private:
  int errno_ = errno;
};

void endThread(void* /*thread*/) {
  if (isBusy) return;
  const Busy busy;
  delete std::exchange(thisThread, nullptr);
}

void beginThread() {
  // A call to exit must end main's range, which the viewer would not draw otherwise. nsys may close its report before
  // our atexit handler would run, but not before this destructor. The key is for the calls that come after it.
  thread_local const struct Ending {
    ~Ending() { endThread(nullptr); }
  } ending;
  pthread_setspecific(process->threadKey, thisThread = new Thread);
}

[[gnu::noinline]] void enter(void* function, void* returnsTo, const Frame* frame, void* hookSite) {
  if (isBusy) return;
  const Busy busy;
  if (!thisThread) beginThread();
  thisThread->enter(function, returnsTo, frame, hookSite);
}

[[gnu::noinline]] void exit(void* function, void* hookFrame, bool isTailCall) {
  if (isBusy || !thisThread) return;
  const Busy busy;
  thisThread->exit(function, hookFrame, isTailCall);
}

// Runs before the constructors of whatever links this library.
[[gnu::constructor]] void attach() {
  const Busy busy;
  if (!profilerAttached()) return;
  auto* created = new Process;
  pthread_key_create(&created->threadKey, endThread);
  process = created;
  const auto unlock = [] { process->catalog.mutex().unlock(); };
  pthread_atfork([] { process->catalog.mutex().lock(); }, unlock, unlock);
}

}  // namespace
}  // namespace lanescope

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chooses these names
extern "C" [[gnu::visibility("default")]] void __cyg_profile_func_enter(void* function, void* returnsTo) {
  if (!lanescope::process) return;
  const auto* callerFrame = static_cast<lanescope::Frame*>(__builtin_frame_address(0))->caller;
  lanescope::enter(function, returnsTo, callerFrame, __builtin_return_address(0));
}

extern "C" [[gnu::visibility("default")]] void __cyg_profile_func_exit(void* function, void* returnsTo) {
  if (!lanescope::process) return;
  lanescope::exit(function, __builtin_frame_address(0), __builtin_return_address(0) == returnsTo);
}
// NOLINTEND(bugprone-reserved-identifier)
