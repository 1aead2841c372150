#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace cuwhy {

struct Blob {
  std::string_view bytes;
};
using SqlValue = std::variant<int64_t, std::string_view, Blob>;

class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement);

  bool next();
  bool is_null(int column) const;
  int64_t number(int column) const;
  std::string_view bytes(int column) const;  // valid until next()

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

// A SQLite database in memory. Failures throw Error.
class Database {
 public:
  Database();
  // Someone else's file: it is read-only, and its views and triggers never run. `image` must outlive the database.
  explicit Database(std::string_view image);

  Rows query(const std::string& sql, const std::vector<SqlValue>& values = {}) const;
  void execute(const std::string& sql, const std::vector<SqlValue>& values = {}) const { query(sql, values).next(); }
  std::string image() const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace cuwhy
