#include "base/sqlite.h"

#include <sqlite3.h>

#include "base/error.h"

namespace cuwhy {
namespace {

void check_sqlite(int status, sqlite3* handle) {
  if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE) fail("{}", sqlite3_errmsg(handle));
}

sqlite3* open_in_memory() {
  sqlite3* handle = nullptr;
  if (sqlite3_open(":memory:", &handle) != SQLITE_OK) throw std::bad_alloc();
  return handle;
}

}  // namespace

Rows::Rows(sqlite3_stmt* statement) : statement_(statement, sqlite3_finalize) {}

bool Rows::next() {
  const int status = sqlite3_step(statement_.get());
  check_sqlite(status, sqlite3_db_handle(statement_.get()));
  return status == SQLITE_ROW;
}

bool Rows::is_null(int column) const { return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL; }

int64_t Rows::number(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Database::Database() : handle_(open_in_memory(), sqlite3_close_v2) {}

Database::Database(std::string_view image) : Database() {
  sqlite3* handle = handle_.get();
  for (const int option :
       {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
    sqlite3_db_config(handle, option, 0, nullptr);
  }
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(image.data()));
  check_sqlite(sqlite3_deserialize(handle, "main", data, image.size(), image.size(), SQLITE_DESERIALIZE_READONLY),
               handle);
  execute("PRAGMA cell_size_check = ON");
}

Rows Database::query(const std::string& sql, const std::vector<SqlValue>& values) const {
  sqlite3_stmt* statement = nullptr;
  check_sqlite(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr), handle_.get());
  Rows rows(statement);
  for (int index = 1; const SqlValue& value : values) {
    int status = SQLITE_OK;
    if (const auto* number = std::get_if<int64_t>(&value)) {
      status = sqlite3_bind_int64(statement, index, *number);
    } else if (const auto* text = std::get_if<std::string_view>(&value)) {
      status = sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    } else {
      const std::string_view bytes = std::get<Blob>(value).bytes;
      status = sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
    }
    check_sqlite(status, handle_.get());
    ++index;
  }
  return rows;
}

std::string Database::image() const {
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> data(sqlite3_serialize(handle_.get(), "main", &size, 0),
                                                             sqlite3_free);
  if (!data) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(data.get()), static_cast<size_t>(size)};
}

}  // namespace cuwhy
