// Every way to leave a function without returning from it.

#include <csetjmp>
#include <initializer_list>

#define APART __attribute__((noinline))

static std::jmp_buf back;

APART void after() { asm volatile(""); }
APART void roomyAfter() {
  volatile char room[512];
  room[0] = 0;
  (void)room;
}
APART void thrower() { throw 1; }
APART void middle() { thrower(); }
APART void jumper() { std::longjmp(back, 1); }

APART void catcher() {
  for (const auto call : {middle, middle, thrower, after}) {
    try {
      void (*volatile opaque)() = call;
      opaque();
    } catch (int) {
      continue;
    }
  }
  try {
    middle();
  } catch (int) {
    roomyAfter();
  }
}

APART void recurse(int level) {
  if (level == 3) throw 1;
  try {
    recurse(level + 1);
  } catch (int) {
    if (level != 1) throw;
  }
  if (level == 0) after();
}

APART void jumpBack() {
  if (setjmp(back) == 0) jumper();
  after();
}

int main() {  // NOLINT(bugprone-exception-escape): level 1 catches it
  catcher();
  recurse(0);
  jumpBack();
}
