#include "readers/file_reader.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "sampler/clock.h"

namespace lanescope {
namespace {

// Seconds to wait after each refusal in a row. The last keeps a device that recovers from being missed for long.
constexpr std::array kRetrySeconds{1, 1, 2, 4, 8, 25};

}  // namespace

std::optional<uint64_t> integerAt(std::string_view text, size_t index) {
  const auto isBlank = [](char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\0'; };
  const char* const end = text.data() + text.size();
  const char* wordStart = nullptr;
  const char* wordEnd = text.data();
  for (size_t word = 0; word <= index; word++) {
    wordStart = std::find_if_not(wordEnd, end, isBlank);
    if (wordStart == end) return std::nullopt;
    wordEnd = std::find_if(wordStart, end, isBlank);
  }
  uint64_t value = 0;
  const auto [parsedTo, error] = std::from_chars(wordStart, wordEnd, value);
  if (error != std::errc() || parsedTo != wordEnd) return std::nullopt;
  return value;
}

FileReader::FileReader(std::vector<FilePlan> plans) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  maxKeptDescriptor_ = limit.rlim_cur / 2;
  for (FilePlan& plan : plans) {
    const size_t firstSlot = valueCount_;
    valueCount_ += plan.words.size();
    files_.push_back({std::move(plan), firstSlot});
  }
}

FileReader::~FileReader() {
  for (const File& file : files_) {
    if (file.descriptor >= 0) close(file.descriptor);
  }
}

void FileReader::read(Frame& frame) {
  for (File& file : files_) readFile(file, frame);
}

void FileReader::readFile(File& file, Frame& frame) const {
  if (file.descriptor < 0) {
    if (now() < file.openAfter) return;
    file.descriptor = open(file.plan.path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file.descriptor < 0) {
      file.openAfter = now() + kSecond;
      return;
    }
  }
  std::array<char, 1024> buffer;
  const ssize_t length = pread(file.descriptor, buffer.data(), buffer.size(), 0);
  if (length < 0 || !file.plan.keepOpen || std::cmp_greater(file.descriptor, maxKeptDescriptor_))
    close(std::exchange(file.descriptor, -1));
  if (length < 0) {
    // A little short, so that a reader that ticks once a second does not skip a tick.
    file.openAfter = now() + kRetrySeconds[file.refusals] * kSecond - kSecond / 10;
    file.refusals = std::min(file.refusals + 1, kRetrySeconds.size() - 1);
    return;
  }
  file.refusals = 0;
  if (std::cmp_equal(length, buffer.size())) return;  // its last number may be cut
  const std::string_view text(buffer.data(), length);
  for (size_t i = 0; i < file.plan.words.size(); i++) {
    if (const auto value = integerAt(text, file.plan.words[i])) frame.set(file.firstSlot + i, *value);
  }
}

}  // namespace lanescope
