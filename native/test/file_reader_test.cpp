#include "readers/file_reader.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "test/check.h"

namespace lanescope::test {
namespace {

using namespace std::string_view_literals;

const Test words("integers are found among blanks and padding", [] {
  check(integerAt("42\n", 0) == 42U);
  check(integerAt("  1\t22   333\r\n", 2) == 333U);
  check(integerAt("7\0\0\0"sv, 0) == 7U);
  check(integerAt("18446744073709551615", 0) == UINT64_MAX);
});

const Test nonsense("anything else is no value", [] {
  for (const auto text : {"", "\n", "-1", "101e", "0x10", "1.5", "N/A", "18446744073709551616"})
    check(!integerAt(text, 0));
  check(!integerAt("1 2", 2));
});

const Test oneBadFile("a missing file costs only its own values, and files are read afresh", [] {
  const auto path = std::filesystem::temp_directory_path() / ("lanescope-" + std::to_string(getpid()));
  FileReader reader({{path.string() + ".missing", {0}}, {path, {2, 0}}});
  std::vector<uint64_t> words(Frame::wordsFor(reader.valueCount()));
  Frame frame(words, reader.valueCount());
  std::ofstream(path) << "1 2 3\n";
  reader.read(frame);
  const std::vector first = words;
  std::ofstream(path) << "10 20\n";
  frame.clear();
  reader.read(frame);
  std::filesystem::remove(path);
  check(first.back() == 0b110 && first[Frame::kHeaderWords + 1] == 3 && first[Frame::kHeaderWords + 2] == 1);
  check(words.back() == 0b100 && words[Frame::kHeaderWords + 2] == 10);
});

size_t openFiles() {
  const std::filesystem::directory_iterator entries("/proc/self/fd");
  return std::distance(begin(entries), end(entries));
}

const Test keptOpen("only files that ask for it stay open", [] {
  const size_t before = openFiles();
  FileReader reader({{"/proc/self/stat", {0}, false}, {"/proc/self/stat", {0}, true}});
  std::vector<uint64_t> words(Frame::wordsFor(reader.valueCount()));
  Frame frame(words, reader.valueCount());
  reader.read(frame);
  check(words.back() == 0b11 && openFiles() == before + 1);
});

}  // namespace
}  // namespace lanescope::test
