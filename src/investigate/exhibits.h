// Adds to a finished result the evidence that its page or trace shows. Nothing that the result says changes.
#pragma once

#include <map>

#include "explain/profiles/profiles.h"
#include "model/recording.h"
#include "model/report.h"

namespace cuwhy::investigate {

using ListingsByIdentity = std::map<uint64_t, model::Listing>;

void add_exhibits(const explain::Analysis& analysis, model::Report& report);
void add_exhibits(const model::Recording& recording, model::Overview& overview);
void add_exhibits(const explain::Levelled& levelled, model::Report& report);
void add_exhibits(const explain::ProfileSet& set, model::Overview& overview);
void add_exhibits(const ListingsByIdentity& listings, model::Report& report);
void add_exhibits(const ListingsByIdentity& listings, model::BinaryOverview& overview);

}  // namespace cuwhy::investigate
