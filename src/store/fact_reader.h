// Reads JSON into the model, within the limits on a recording. A struct needs a function read_field(reader, key,
// element, value) in its namespace. Fields that it does not know are passed over, and missing ones keep their defaults.
#pragma once

#include <simdjson.h>

#include <array>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "store/limits.h"

namespace cuwhy::store {

class FactReader {
 public:
  using Element = simdjson::dom::element;

  template <class T>
  static T parse(const std::string& text) {
    simdjson::dom::parser parser;
    require(parser.allocate(text.size(), kMostFactDepth));
    T value;
    FactReader().read(checked(parser.parse(text)), value);
    return value;
  }

  static void read(Element element, std::string& text) { text = checked(element.get_string()); }
  static void read(Element element, bool& flag) { flag = checked(element.get_bool()); }
  static void read(Element element, double& number) { number = checked(element.get_double()); }

  template <class T>
  void read(Element element, T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      value = static_cast<T>(whole_number(element));
    } else if (!element.is_null()) {
      for (const auto [key, field] : checked(element.get_object())) read_field(*this, key, field, value);
    }
  }

  template <class T>
  void read(Element element, std::vector<T>& list) {
    const simdjson::dom::array items = checked(element.get_array());
    size_t count = 0;  // size() stops counting at 16 million
    for (auto item = items.begin(); item != items.end(); ++item) ++count;
    spend(count * sizeof(T));
    list = std::vector<T>(count);
    for (size_t index = 0; const Element item : items) read(item, list[index++]);
  }

  template <class T, size_t Size>
  void read(Element element, std::array<T, Size>& list) {
    const simdjson::dom::array items = checked(element.get_array());
    if (items.size() != Size) fail("a list in its facts has {} items, not {}", items.size(), Size);
    for (size_t index = 0; const Element item : items) read(item, list[index++]);
  }

  template <class T>
  void read(Element element, std::map<std::string, T>& map) {
    for (const auto [key, item] : checked(element.get_object())) {
      spend(sizeof(std::string) + sizeof(T));
      read(item, map[std::string(key)]);
    }
  }

 private:
  static void require(simdjson::error_code error) {
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error == simdjson::DEPTH_ERROR) throw PastLimit(fmt::format("{} levels of nesting", kMostFactDepth));
    if (error != simdjson::SUCCESS) fail("its facts cannot be read ({})", simdjson::error_message(error));
  }

  template <class T>
  static T checked(simdjson::simdjson_result<T> result) {
    require(result.error());
    return std::move(result).value_unsafe();
  }

  static uint64_t whole_number(Element element) {
    if (element.is_uint64()) return checked(element.get_uint64());
    if (element.is_int64()) return checked(element.get_int64());
    const double number = checked(element.get_double());
    if (!(std::abs(number) < 0x1p63)) fail("a number in its facts is out of range");
    return static_cast<int64_t>(number);
  }

  // Two bytes of JSON can stand for a struct of hundreds.
  void spend(uint64_t bytes) {
    spent_ += bytes;
    if (spent_ > kMostFactTableBytes) throw PastLimit(byte_size(kMostFactTableBytes) + " of tables in its facts");
  }

  uint64_t spent_ = 0;
};

}  // namespace cuwhy::store
