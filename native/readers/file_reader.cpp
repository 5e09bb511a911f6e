#include "readers/file_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "sampler/clock.h"

namespace lanescope {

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

void FileReader::readFile(File& file, Frame& frame) {
  if (file.descriptor < 0) {
    if (now() < file.openAfter) return;
    file.openAfter = now() + kSecond;
    file.descriptor = open(file.plan.path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file.descriptor < 0) return;
  }
  std::array<char, 1024> buffer;
  const ssize_t length = pread(file.descriptor, buffer.data(), buffer.size(), 0);
  if (length < 0) {
    close(std::exchange(file.descriptor, -1));
    return;
  }
  if (std::cmp_equal(length, buffer.size())) return;  // its last number may be cut
  const std::string_view text(buffer.data(), length);
  for (size_t i = 0; i < file.plan.words.size(); i++) {
    if (const auto value = integerAt(text, file.plan.words[i])) frame.set(file.firstSlot + i, *value);
  }
}

}  // namespace lanescope
